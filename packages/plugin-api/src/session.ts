import type { JsonValue, OutputOf, Schema } from "@downcity/workspace/protocol";
import type { Approval, Question, SessionEvent, Shown, TurnResult } from "./events.ts";
import type { Message, ModelChoice, Usage, UserPart } from "./messages.ts";

export interface TurnLimits {
  steps?: number;
  tokens?: number;
  ms?: number;
  /** In US dollars. The turn fails with `PRICES_UNKNOWN` rather than call a model that has no prices. */
  cost_usd?: number;
}

/** In tokens. */
export interface ContextUse {
  /** The provider's last count, plus an estimate of what came after it. */
  used: number;
  window: number;
}

/** A `UserPart`, or an image or file given as bytes. */
export type QueryPart = UserPart | { type: "image" | "file"; data: Uint8Array; media_type: string; name?: string };

export type Query = string | readonly QueryPart[];

/** What a prompt tells the tools and hooks of its turn, and never the model. */
export interface Metadata {
  /** In a session that belongs to a user it is that user, whatever a prompt says. */
  readonly user?: string;
  readonly [key: string]: JsonValue | undefined;
}

export interface PromptOptions<Output extends Schema = Schema> {
  query: Query;
  /** Asks for a structured answer. An invalid one goes back to the model. */
  output?: Output;
  /** Stops the turn. */
  signal?: AbortSignal;
  limits?: TurnLimits;
  /**
   * JSON of at most 64 KB, which the turn's tools and hooks get as `context.metadata`, after a restart too. It is stored,
   * with secrets masked. In a child it defaults to that of the parent's turn.
   */
  metadata?: Metadata;
  /**
   * Becomes the message's id, and makes the prompt safe to repeat: a second one returns the first one's turn. With another
   * `query` it is refused with `PROMPT_CONFLICT`.
   */
  id?: string;
  /** The id of an earlier prompt. That and all after it leave the history, but stay in the log. Turns under way stop. */
  replaces?: string;
}

/** Iterates the turn's events from its first one, as often as you like. Leaving the loop does not stop the turn. */
export interface Turn<Output = unknown> extends AsyncIterable<SessionEvent> {
  readonly id: string;
  /** Never rejects. */
  readonly finished: Promise<TurnResult<Output>>;
}

/** A session, or its id. */
export type SessionRef = string | { readonly id: string };

export interface SessionOptions {
  id?: string;
  /** Added to the Agent's instruction, in this session alone. */
  instruction?: string;
  /** By default the parent's, or else the Agent's. */
  model?: ModelChoice;
  /** The only tools that the model may call in this session. */
  tools?: readonly string[];
  title?: string;
  /**
   * Whom it belongs to, as do its forks and children. Its id then ends with a mark of that user, and it is listed only
   * for that user. In a user's session, a plugin's `sessions` always acts for that user.
   */
  user?: string;
  /**
   * Makes it a child. A child's events, approvals and questions appear in its parent. It counts in the parent's usage
   * and limits, and stops with it. It has no tool that the parent lacks, and `before_tool` judges each of its calls for
   * the parent too. Creating the same child again returns it, which suits a `repeatable` tool.
   */
  parent?: SessionRef;
}

export interface SessionInfo {
  id: string;
  /** The one that was set, or else the start of the first text. */
  title: string;
  /** The name of the model that was chosen for this session, if one was. */
  model?: string;
  /** The id of its parent, if it is a child. */
  parent?: string;
  /** Whom it belongs to, if anybody. */
  user?: string;
  /** Of every model call so far: steps, summaries, `generate`, and those of its children. */
  usage: Usage;
}

/** A denial's `reason` is told to the model. `always` accepts the approval's `always_allows`, if it has one. */
export type ApprovalAnswer = { approval_id: string; approved: boolean; reason?: string; always?: boolean };
export type QuestionAnswer = { question_id: string } & ({ value: unknown } | { declined: true; reason?: string });

export interface CommandResult {
  /** For the user. */
  text?: string;
  /** The turn that took the command's prompt, if it gave one. */
  turn?: Turn;
}

export interface Session {
  readonly id: string;
  info(): Promise<SessionInfo>;
  /** How full the window of the session's model is. */
  context(): Promise<ContextUse>;
  /**
   * Both are stored, a model by its name, and a new model takes effect at the next checkpoint. A model that is not one
   * of the Agent's `models` has no name, and lasts until the session is closed.
   */
  set(settings: { model?: ModelChoice; title?: string }): Promise<void>;
  /** Runs a plugin's command. Its questions are events of the session, and may belong to no turn. */
  command(command: { name: string; args?: string }): Promise<CommandResult>;
  /** What plugins display now, in the order first shown. */
  shown(): Promise<Shown[]>;
  /**
   * Resolves once the input is stored. During a turn it joins that turn at the next checkpoint, unless it has an
   * `output` or `limits` of its own, or other `metadata`: then it starts the next one.
   */
  prompt<Output extends Schema>(options: PromptOptions<Output>): Promise<Turn<OutputOf<Output>>>;
  /** Returns the function that unsubscribes. */
  subscribe(listener: (event: SessionEvent) => void): () => void;
  /** The whole history, whatever was compacted. */
  messages(): Promise<Message[]>;
  /** The turn under way, if any. Starts nothing. */
  active_turn(): Promise<Turn | undefined>;
  /** Carries on a turn that a crash or a wait for the user left unfinished, and any command that had just had its answers. */
  resume(): Promise<Turn | undefined>;
  /** Stops the turn, the commands and the children, and resolves when the turn has ended. Input that was waiting stays in the history. */
  stop(): Promise<void>;
  /**
   * Summarises the history for the model. `instruction` guides the summary. During a turn it resolves at once, and
   * happens at the next checkpoint.
   */
  compact(options?: { instruction?: string | undefined }): Promise<void>;
  /** A new session with the history up to and including that message, by default all of it. */
  fork(options?: { message_id?: string }): Promise<Session>;
  approvals(): Promise<Approval[]>;
  /**
   * Answers an approval and returns the turn that goes on. The same answer twice changes nothing. If no turn asked, the
   * one that is returned has an empty id, and has finished.
   */
  respond(answer: ApprovalAnswer): Promise<Turn>;
  questions(): Promise<Question[]>;
  /** As `respond`, for a question. A value that does not fit is refused with `INVALID_ANSWER`, and the question stays. */
  answer(answer: QuestionAnswer): Promise<Turn>;
  /** Stops any turn, but leaves one that waits for the user waiting, and lets another process write. */
  close(): Promise<void>;
}

export interface SessionSummary {
  id: string;
  /** The one that was set, or else the start of the first prompt. */
  title: string;
  created_at: number;
  updated_at: number;
}

/** Most recently written first. */
export interface SessionPage {
  items: SessionSummary[];
  next_cursor?: string;
}
