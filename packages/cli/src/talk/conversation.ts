import { defaults_path, type Host } from "@downcity/agent/config";
import type { ContextUse, Query, QueryPart, Shown } from "@downcity/plugin-api";
import { DowncityError, is_downcity_error } from "@downcity/workspace/protocol";
import type { ToolDisplays } from "../host/displays.ts";
import type { Flags } from "../host/open.ts";
import { NO_KEY } from "../host/starter.ts";
import { error_info } from "../terminal/execute.ts";
import { plain, shell_word } from "../terminal/text.ts";
import type { Display } from "../view/display.ts";
import type { Outcome } from "../view/turn.ts";
import type { CommandCall } from "./commands.ts";
import type { Attachment } from "./prompt-files.ts";
import type { Requests } from "./requests.ts";

/** An agent's session or a group's, as `run` and `chat` see it. */
export interface Conversation {
  readonly id: string;
  /** Resolves when the work that the text starts, or joins, has ended. */
  send(text: string, attachments?: QueryPart[]): Promise<Outcome>;
  /** Whether a stored prompt has this text in it. What a `before_prompt` hook rejected or replaced is not stored. */
  has_stored(text: string): Promise<boolean>;
  /** Runs a plugin's command. `work` is that of its prompt, if it gave one. */
  command(call: CommandCall): Promise<{ text?: string; work?: Promise<Outcome> }>;
  shown(): Promise<Shown[]>;
  /** Carries on what was left unfinished, and asks what waits. Undefined if nothing was. */
  resume(): Promise<Outcome | undefined>;
  /** Shows the end of the history. */
  recap(): Promise<void>;
  stop(): Promise<void>;
  close(): Promise<void>;
  facts?(): Promise<Facts>;
  compact?(instruction?: string): Promise<void>;
  set_model?(name: string): Promise<void>;
}

export interface Facts {
  /** The model that was chosen for this session, if any. */
  model?: string | undefined;
  context?: ContextUse;
  cost_usd?: number | undefined;
}

export interface ConversationOutput {
  display: Display;
  tools: ToolDisplays;
  requests: Requests;
  on_event?(event: object): void;
}

/** The outcome of work that called no model. */
export const DONE: Outcome = { success: true, text: "", stop_reason: "done" };

export function query_of(text: string, attachments: QueryPart[] = []): Query {
  return attachments.length > 0 ? [...attachments, { type: "text", text }] : text;
}

/** Runs a command to its end, and shows its text. */
export async function run_command(
  conversation: Conversation,
  call: CommandCall,
  { display, on_event }: ConversationOutput,
): Promise<Outcome> {
  const { name } = call.command;
  try {
    const { text, work } = await conversation.command(call);
    const command = { name, text };
    on_event?.({ type: "command_result", ...command, session_id: conversation.id });
    if (text && display.live) display.live.markdown(text);
    else if (text && !display.is_for_progress) {
      const { draw_markdown } = await import("../chat/transcript/markdown.ts");
      display.aside(...draw_markdown(plain(text), process.stdout.columns || 80));
    } else if (text && work) display.aside(...plain(text).trimEnd().split("\n"));
    return { ...(work ? await work : { ...DONE, text: text ?? "" }), command };
  } catch (error) {
    const stop_reason = is_downcity_error(error, "TURN_STOPPED") ? "stopped" : "error";
    return { success: false, text: "", stop_reason, error: error_info(error), command: { name } };
  }
}

export type TalkFlags = Flags & { maxSteps?: number; attach?: Attachment[]; outputSchema?: Record<string, unknown> };

/** The id of the session that the flags ask to carry on, if they do. */
export async function chosen_session(flags: Flags, latest: () => Promise<{ id: string } | undefined>) {
  if (!flags.continue) return flags.session;
  const id = (await latest())?.id;
  if (id !== undefined) return id;
  throw new DowncityError(
    "SESSION_NOT_FOUND",
    "There is no session here to continue. Start one with a prompt, and no --continue.",
  );
}

/** Fails before a session is stored for a prompt that could get no answer. A group's members are not checked. */
export async function require_model(host: Host, { group }: Flags): Promise<void> {
  if (group !== undefined) return host.group(group).check_model();
  const { agent, check_model } = host.agent();
  if (agent.model) return check_model();
  if (host.config_path === defaults_path()) {
    throw new DowncityError("MODEL_MISSING", `${NO_KEY} To choose for good, put \`model:\` in ${host.config_path}.`);
  }
  const remedy = "Add `model: <provider>/<model id>` to it, or pass --model.";
  throw new DowncityError("MODEL_MISSING", `The agent ${agent.id} in ${host.config_path} has no model. ${remedy}`);
}

/** The flags that carry a session on. */
export function flags_for(session_id: string, { agent, group, model, sandbox, worktreeName }: Flags): string {
  const given = Object.entries({ agent, group, model, sandbox, "worktree-name": worktreeName, session: session_id });
  return given.flatMap(([name, value]) => (value === undefined ? [] : `--${name} ${shell_word(value)}`)).join(" ");
}
