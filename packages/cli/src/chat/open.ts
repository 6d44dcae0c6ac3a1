import { basename } from "node:path";
import { setImmediate as read_keys } from "node:timers/promises";
import type { Host } from "@downcity/agent/config";
import { ToolDisplays } from "../host/displays.ts";
import { describe_log, type Flags, open_for_command, TRUST_QUESTION } from "../host/open.ts";
import { require_model } from "../talk/conversation.ts";
import { Requests } from "../talk/requests.ts";
import { describe_error } from "../terminal/execute.ts";
import { note, style } from "../terminal/output.ts";
import { plain } from "../terminal/text.ts";
import { describe_trust } from "../view/trust.ts";
import { ChatAsker, confirm_on } from "./asker.ts";
import { Chat } from "./chat.ts";
import type { Screen } from "./screen/screen.ts";
import { watch_plugins } from "./watch.ts";

/** Loads the host while the screen already takes keys, and chats until it closes. Each `read_keys` lets typing through. */
export async function chat_on(screen: Screen, flags: Flags & { watch?: boolean }): Promise<void> {
  const tools = new ToolDisplays();
  const asker = new ChatAsker(screen, flags, tools);
  const requests = new Requests(asker);
  await read_keys();
  await using host = await open_for_command(flags, {
    run_jobs: undefined,
    ...requests.callbacks,
    on_trust: (request) => confirm_on(screen, describe_trust(request), TRUST_QUESTION),
    on_log: (entry) => screen.print(describe_log(entry)),
  });
  await read_keys();
  if (screen.is_closed) return;
  await require_model(host, flags);
  await read_keys();
  // This enters the Workspace, which shows a broken plugin at once, and starts the scheduled jobs and the `background` hooks.
  for (const agent_id of host.agents.keys()) await tools.read(host, agent_id);
  if (screen.is_closed) return;
  screen.print(["", banner(host, flags), style("dim", "/help lists the commands and keys.")]);
  const chat = new Chat(host, flags, screen, { tools, requests });
  asker.is_command = (line) => chat.is_command(line);
  await chat.start();

  const stop_watching = flags.watch ? watch(host, chat, screen) : undefined;
  await screen.closed;
  stop_watching?.();
  const again = await chat.end();
  if (again) note(style("dim", plain(`\nTo carry on: downcity chat ${again}`)));
}

function banner(host: Host, { group }: Flags): string {
  const { agent, workspace, model_name } = host.agent();
  const sandbox = workspace.shell ? `${workspace.shell.sandbox.name} sandbox` : "no shell";
  const facts = [group ? [...host.agents.keys()].join(", ") : model_name, sandbox, basename(workspace.path)];
  return `${style("bold", plain(group ?? agent.name))} ${style("dim", plain(`· ${facts.join(" · ")}`))}`;
}

function watch(host: Host, chat: Chat, screen: Screen): () => void {
  return watch_plugins(host, {
    on_trust: (request) => confirm_on(screen, describe_trust(request), "The agent could have written these. Run them?"),
    on_reloaded(names) {
      screen.print([style("green", names.length > 0 ? `Reloaded ${names.join(", ")}.` : "Nothing is broken now.")]);
      void chat.read_commands();
    },
    on_failed: (error) => screen.print([describe_error(error), style("yellow", "The old version stays.")]),
  });
}
