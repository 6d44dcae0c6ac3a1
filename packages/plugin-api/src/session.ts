import type { OutputOf, Schema } from "@downcity/workspace/protocol";
import type { Approval, SessionEvent, TurnResult } from "./events.ts";
import type { Message, UserPart } from "./messages.ts";

export interface TurnLimits {
  steps?: number;
  tokens?: number;
  ms?: number;
}

/** A `UserPart`, or an image or file given as bytes. */
export type QueryPart = UserPart | { type: "image" | "file"; data: Uint8Array; media_type: string; name?: string };

export interface PromptOptions<Output extends Schema = Schema> {
  query: string | readonly QueryPart[];
  /** Asks for a structured answer. An invalid one goes back to the model. */
  output?: Output;
  /** Stops the turn. */
  signal?: AbortSignal;
  limits?: TurnLimits;
  /** Becomes the message's id, and makes the prompt safe to repeat: a second one returns the first one's turn. */
  id?: string;
}

/** Iterates the turn's events from its first one, as often as you like. Leaving the loop does not stop the turn. */
export interface Turn<Output = unknown> extends AsyncIterable<SessionEvent> {
  readonly id: string;
  /** Never rejects. */
  readonly finished: Promise<TurnResult<Output>>;
}

export interface Session {
  readonly id: string;
  /**
   * Resolves once the input is stored. During a turn it joins that turn at the next checkpoint, unless it has an
   * `output` or `limits` of its own: then it starts the next one.
   */
  prompt<Output extends Schema>(options: PromptOptions<Output>): Promise<Turn<OutputOf<Output>>>;
  /** Returns the function that unsubscribes. */
  subscribe(listener: (event: SessionEvent) => void): () => void;
  /** The whole history, whatever was compacted. */
  messages(): Promise<Message[]>;
  /** The turn under way, if any. Starts nothing. */
  active_turn(): Promise<Turn | undefined>;
  /** Carries on a turn that a crash or a wait for approval left unfinished, if there is one. */
  resume(): Promise<Turn | undefined>;
  /** Resolves when the turn has ended. Input that was waiting stays in the history. */
  stop(): Promise<void>;
  /** Summarises the history for the model. During a turn it resolves at once, and happens at the next checkpoint. */
  compact(): Promise<void>;
  /** A new session with the history up to and including that message, by default all of it. */
  fork(options?: { message_id?: string }): Promise<Session>;
  approvals(): Promise<Approval[]>;
  /** Answers an approval and returns the turn that goes on. The same answer twice changes nothing. */
  respond(answer: { approval_id: string; approved: boolean }): Promise<Turn>;
  /** Stops any turn, but leaves one that waits for approval waiting, and lets another process write. */
  close(): Promise<void>;
}

export interface SessionSummary {
  id: string;
  /** The start of the first prompt. */
  title: string;
  created_at: number;
  updated_at: number;
}

/** Most recently written first. */
export interface SessionPage {
  items: SessionSummary[];
  next_cursor?: string;
}
