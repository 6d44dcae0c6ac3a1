import { basename } from "node:path";
import { format } from "node:util";
import type { Host } from "@downcity/agent/config";
import { DowncityError } from "@downcity/workspace/protocol";
import { Chat } from "../chat/chat.ts";
import { watch_plugins } from "../chat/watch.ts";
import { ToolDisplays } from "../host/displays.ts";
import { describe_log, type Flags, open_for_command } from "../host/open.ts";
import { run_batch } from "../talk/batch.ts";
import { require_model } from "../talk/conversation.ts";
import { Requests } from "../talk/requests.ts";
import { describe_error } from "../terminal/execute.ts";
import { has_terminal, read_piped } from "../terminal/input.ts";
import { note, style } from "../terminal/output.ts";
import { on_interrupt } from "../terminal/signals.ts";
import { plain } from "../terminal/text.ts";
import { describe_trust } from "../view/trust.ts";

export default async function chat_command(words: string[], flags: Flags & { watch?: boolean }): Promise<number> {
  const opening = words.join(" ");
  if (!has_terminal() || !process.stdout.isTTY) return without_terminal(opening, flags);

  let chat: Chat | undefined;
  const aside = (line: string) => (chat ? chat.screen.aside(line) : note(line));
  const tools = new ToolDisplays();
  const requests = new Requests({
    approve: async (...request) => chat?.approve(...request) ?? { approved: false },
    answer: async (...request) => chat?.answer(...request),
  });
  await using host = await open_for_command(flags, {
    run_jobs: undefined,
    ...requests.callbacks,
    on_log: (entry) => describe_log(entry).forEach(aside),
    on_progress: (message) => aside(style("dim", plain(message))),
  });
  await require_model(host, flags);
  note(`${banner(host, flags)}\n${style("dim", "/help lists the commands.")}\n`);
  chat = new Chat(host, flags, { tools, requests });
  const { screen } = chat;
  // What a plugin logs goes above the input, not through it.
  const log = (...values: unknown[]) => aside(style("dim", plain(format(...values))));
  Object.assign(console, { log, info: log, debug: log, warn: log, error: log });
  on_interrupt((exit_code) => {
    process.exitCode = exit_code;
    screen.close();
  });

  let stop_watching: (() => void) | undefined;
  try {
    // This enters the Workspace, which shows a broken plugin at once, and starts the scheduled jobs and the `background` hooks.
    for (const agent_id of host.agents.keys()) await tools.read(host, agent_id);
    await chat.read_commands();
    if (flags.watch) stop_watching = watch(host, chat);
    if (flags.continue || flags.session) await chat.resume();
    if (opening) {
      screen.aside(`${style("cyan", "›")} ${plain(opening)}`);
      chat.enter(opening);
    }
    const again = await chat.ended();
    if (again) note(style("dim", plain(`To carry on: downcity chat ${again}`)));
    return 0;
  } finally {
    stop_watching?.();
    screen.close();
  }
}

function banner(host: Host, { group }: Flags): string {
  const { agent, workspace, model_name } = host.agent();
  const sandbox = workspace.shell ? `${workspace.shell.sandbox.name} sandbox` : "no shell";
  const facts = [group ? [...host.agents.keys()].join(", ") : model_name, sandbox, basename(workspace.path)];
  return `${style("bold", plain(group ?? agent.name))} ${style("dim", plain(`· ${facts.join(" · ")}`))}`;
}

function watch(host: Host, chat: Chat): () => void {
  const { screen } = chat;
  return watch_plugins(host, {
    async on_trust(request) {
      screen.aside(describe_trust(request));
      return /^y(es)?$/i.test((await screen.ask("The agent could have written these. Run them? y(es) or n(o):")) ?? "");
    },
    on_reloaded(names) {
      screen.aside(style("green", names.length > 0 ? `Reloaded ${names.join(", ")}.` : "Nothing is broken now."));
      void chat.read_commands();
    },
    on_failed: (error) => screen.aside(describe_error(error), style("yellow", "The old version stays.")),
  });
}

/** Sends each line of piped input as a message. */
async function without_terminal(opening: string, flags: Flags): Promise<number> {
  const lines = [opening, ...(await read_piped({ required: opening === "" })).split(/\r?\n/)];
  const prompts = lines.filter((line) => line.trim() !== "");
  if (prompts.length > 0) return run_batch(prompts, flags);
  throw new DowncityError("INVALID_ARGUMENT", "chat needs a terminal, or messages piped in, one to a line.");
}
