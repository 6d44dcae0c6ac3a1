import type { Host } from "@downcity/agent/config";
import type { ErrorInfo } from "@downcity/plugin-api";
import { DowncityError } from "@downcity/workspace/protocol";
import type { Flags } from "../program.ts";
import type { Display } from "../view/turn.ts";

/** How a piece of work ended. `run --json` prints it. */
export interface Outcome {
  success: boolean;
  text: string;
  stop_reason: string;
  error?: ErrorInfo;
  usage?: { total_tokens: number };
}

/** An agent's session or a group's, as `run` and `chat` see it. */
export interface Conversation {
  readonly id: string;
  /** Resolves when the work that the text starts, or joins, has ended. */
  send(text: string): Promise<Outcome>;
  /** Carries on what was left unfinished. Undefined if nothing was. */
  resume(): Promise<Outcome | undefined>;
  /** Shows the end of the history. */
  recap(): Promise<void>;
  stop(): Promise<void>;
  close(): Promise<void>;
  compact?(): Promise<void>;
  set_model?(name: string): Promise<void>;
}

export interface Audience {
  display: Display;
  on_event?(event: object): void;
}

export type TalkFlags = Flags & { maxSteps?: number };

export async function open_conversation(host: Host, flags: TalkFlags, audience: Audience): Promise<Conversation> {
  return (await import("./agent.ts")).talk_to_agent(host, flags, audience);
}

/** The id of the session that the flags ask to carry on, if they do. */
export async function chosen_session(flags: Flags, latest: () => Promise<{ items: { id: string }[] }>) {
  if (!flags.continue) return flags.session;
  const id = (await latest()).items[0]?.id;
  if (id !== undefined) return id;
  throw new DowncityError("SESSION_NOT_FOUND", "There is no session here to continue. Leave out --continue.");
}
