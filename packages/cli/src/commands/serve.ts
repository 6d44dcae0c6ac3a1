import { create_handler } from "@downcity/agent/http";
import { message_of } from "@downcity/workspace/protocol";
import { type Flags, open_host } from "../host/open.ts";
import { console_files } from "../serve/console.ts";
import { handler_options } from "../serve/handler-options.ts";
import { listen, own_names } from "../serve/listen.ts";
import { open_in_browser } from "../serve/open.ts";
import { lasting_token, new_token, sign_in } from "../serve/sign-in.ts";
import { describe_error } from "../terminal/execute.ts";
import { note, print, style } from "../terminal/output.ts";
import { on_interrupt } from "../terminal/signals.ts";

interface ServeFlags extends Flags {
  port?: number;
  open?: boolean;
  signOut?: boolean;
  host: string;
  allowHost?: string[];
  allowOrigin?: string[];
}

export default async function serve(_args: string[], flags: ServeFlags): Promise<void> {
  const given_token = process.env.DOWNCITY_TOKEN?.trim();
  // The programs that plugins start would inherit it.
  delete process.env.DOWNCITY_TOKEN;
  const token = given_token || new_token();

  // These close in reverse. Clients are cut off before the Agents stop, so that they turn to another host.
  await using folders = new AsyncDisposableStack();
  await using host = await open_host(flags);
  const interrupted = new Promise(on_interrupt);
  await using listener = await listen(flags.host, flags.port);
  const lasting = given_token || (await lasting_token(host.config_path, flags.signOut === true));
  const files = await console_files();
  await using handler = create_handler({
    ...(await handler_options(host, folders)),
    token: [token, lasting],
    hosts: [...own_names(flags.host), ...(flags.allowHost ?? [])],
    origins: flags.allowOrigin,
    fallback: async (request) => (await sign_in(request, token, lasting)) ?? files(request),
    on_error: (error) => note(describe_error(error)),
  });
  for (const { agent, workspace } of host.agents.values()) await agent.enter(workspace);
  listener.answer_with(handler.fetch);

  if (!listener.is_loopback) {
    note(style("yellow", "Other machines can connect, and plain HTTP shows them the token. Put TLS in front."));
  }
  // A token from the environment outlives this process, so it stays out of whatever logs the output.
  note(given_token ? "Serving. To open the console, add #token=<DOWNCITY_TOKEN> to:" : "Serving. The console is at:");
  print(given_token ? listener.url : `${listener.url}#token=${token}`);
  if (flags.open) {
    const address = new URL(`#${new URLSearchParams({ token })}`, listener.url);
    await open_in_browser(address, folders).catch((error) => note(`No browser could be opened: ${message_of(error)}`));
  }
  await interrupted;
  note("Stopping.");
  await handler.close({ hand_over: true });
}
