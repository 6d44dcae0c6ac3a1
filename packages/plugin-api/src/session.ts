import type { JsonValue, OutputOf, Schema } from "@downcity/workspace/protocol";
import type { Approval, Question, SessionEvent, Shown, TurnResult } from "./events.ts";
import type { Message, ModelChoice, Usage, UserPart } from "./messages.ts";

/** A turn that reaches one ends with the stop reason `limit`. All but `ms` are checked before each model call. */
export interface TurnLimits {
  /** Model calls, those of children included. */
  steps?: number;
  /** Input and output together, those of children included. */
  tokens?: number;
  /** How long the turn may run. */
  ms?: number;
  /** In US dollars. The turn fails with `PRICES_UNKNOWN` rather than call a model that has no prices. */
  cost_usd?: number;
}

/** How full the model's context window is, in tokens. */
export interface ContextUse {
  /** The provider's last count, plus an estimate of what came after it. */
  used: number;
  window: number;
}

/** Text, an image or a file. `data` is base64 or bytes. */
export type QueryPart = UserPart | { type: "image" | "file"; data: Uint8Array; media_type: string; name?: string };

export type Query = string | readonly QueryPart[];

/** What a prompt tells the tools and hooks of its turn, and never the model. */
export interface Metadata {
  /** In a session that belongs to a user it is that user, whatever a prompt says. */
  readonly user?: string;
  readonly [key: string]: JsonValue | undefined;
}

export interface PromptOptions<Output extends Schema = Schema> {
  /** Text, or a list of parts with images and files. */
  query: Query;
  /**
   * A schema for the answer. An invalid answer goes back to the model, three times at most. The schema is always in the
   * prompt, and a provider is also asked to follow one that describes an object. In a request with tools, that is done
   * only where it does not stop tool calls, as for Claude, GPT and Gemini 3 on their own APIs.
   */
  output?: Output;
  /** Stops the turn, as `session.stop()` does. */
  signal?: AbortSignal;
  limits?: TurnLimits;
  /**
   * JSON of at most 64 KB, which the turn's tools and hooks get as `context.metadata`, after a restart too. It is stored,
   * with secrets masked, and the model never sees it. In a child it defaults to that of the parent's turn.
   */
  metadata?: Metadata;
  /**
   * Becomes the message's id, and makes the prompt safe to repeat: a second one returns the first one's turn. With another
   * `query` it is refused with `PROMPT_CONFLICT`.
   */
  id?: string;
  /**
   * The id of an earlier prompt, to edit it or have it answered again. Turns under way stop. That prompt and all after it
   * leave the history, but stay in the log for `export` and `fork({ message_id })`. What tools did and what plugins
   * stored is not undone.
   */
  replaces?: string;
}

/** Iterates the turn's events from its first one, as often as you like. Leaving the loop does not stop the turn. */
export interface Turn<Output = unknown> extends AsyncIterable<SessionEvent> {
  readonly id: string;
  /** Resolves when the turn ends, however it ends. It never rejects. */
  readonly finished: Promise<TurnResult<Output>>;
}

/** A session, or its id. */
export type SessionRef = string | { readonly id: string };

export interface SessionOptions {
  /** By default a new, unique one. */
  id?: string;
  /** Added to the Agent's instruction, in this session alone. */
  instruction?: string;
  /** By default the parent's, or else the Agent's. */
  model?: ModelChoice;
  /** The only tools that the model may call in this session. */
  tools?: readonly string[];
  /** By default the start of the first text. */
  title?: string;
  /**
   * Whom it belongs to, as do its forks and children. Its id then ends with a mark of that user, and it is listed only
   * for that user. In a user's session, a plugin's `sessions` always acts for that user.
   */
  user?: string;
  /**
   * Makes it a child, up to 8 deep. A child's events, approvals and questions appear in its parent. It counts in the
   * parent's usage and limits. It stops when the parent is stopped, or the parent's turn ends in any way but `done`.
   *
   * It is offered only the tools of the parent's latest step, `before_tool` judges each of its calls for the parent too,
   * and a `narrow` on the call that made it binds all of its calls. Creating the same child again returns it, which suits
   * a `repeatable` tool.
   *
   * Only `list({ parent })` lists it. It is exported by itself, and if it is imported without its parent, it becomes a
   * session of its own.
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

/** One conversation of one Agent in one Workspace. */
export interface Session {
  readonly id: string;
  /** Its title, model, parent, owner and usage. */
  info(): Promise<SessionInfo>;
  /** How full the window of the session's model is. */
  context(): Promise<ContextUse>;
  /**
   * Both are stored, a model by its name, and a new model takes effect at the next checkpoint. A model that is not one
   * of the Agent's `models` has no name, and lasts until the session is closed.
   */
  set(settings: { model?: ModelChoice; title?: string }): Promise<void>;
  /**
   * Runs a plugin's command. Its questions are events of the session, and may belong to no turn. It does not resolve
   * while one of them waits.
   */
  command(command: { name: string; args?: string }): Promise<CommandResult>;
  /** What plugins display now, in the order first shown. */
  shown(): Promise<Shown[]>;
  /**
   * Resolves once the input is stored. During a turn it joins that turn at the next checkpoint, unless it has an
   * `output` or `limits` of its own, or other `metadata`: then it starts the next one.
   */
  prompt<Output extends Schema>(options: PromptOptions<Output>): Promise<Turn<OutputOf<Output>>>;
  /**
   * Hears every event from now on, also between turns. Returns the function that unsubscribes. On local storage, a
   * process that only reads the session gets each reply's text as one delta, and no `tool_output`, `retry`, `waiting` or
   * `child` events.
   */
  subscribe(listener: (event: SessionEvent) => void): () => void;
  /** The whole history, whatever was compacted. */
  messages(): Promise<Message[]>;
  /** The turn under way, if any. Starts nothing. */
  active_turn(): Promise<Turn | undefined>;
  /**
   * Carries on a turn that a crash or a wait for the user left unfinished. A command whose process died between its last
   * answer and its end runs again, except on shared storage, where it may still be running on another host.
   */
  resume(): Promise<Turn | undefined>;
  /**
   * Stops the turn, the commands and the children, withdraws their approvals and questions, and resolves when the turn
   * has ended. Unanswered input stays in the history. A tool has a second to end before its outcome is recorded as unknown.
   */
  stop(): Promise<void>;
  /**
   * Summarises every step of the history for the model. `instruction` guides the summary. During a turn it resolves at
   * once, and happens at the next checkpoint. A `compaction` event follows, or a `show` event that says why it failed.
   * If the provider still has the last request in its cache, the summary is asked for at the end of that request.
   * Otherwise the model gets a transcript, in pieces if it is too long for one request.
   */
  compact(options?: { instruction?: string | undefined }): Promise<void>;
  /**
   * A new session with the history up to that message and the rest of its step, by default all of it. Nothing runs again.
   * Its title is "Fork of" and this session's title.
   */
  fork(options?: { message_id?: string }): Promise<Session>;
  /** The approvals that wait, its children's included. */
  approvals(): Promise<Approval[]>;
  /**
   * Answers an approval and returns the turn that goes on. The same answer twice changes nothing, and a different one is
   * refused. If no turn asked, the turn that is returned has an empty id, and has finished.
   */
  respond(answer: ApprovalAnswer): Promise<Turn>;
  /** The questions that wait, its children's included. */
  questions(): Promise<Question[]>;
  /** As `respond`, for a question. A value that does not fit is refused with `INVALID_ANSWER`, and the question stays. */
  answer(answer: QuestionAnswer): Promise<Turn>;
  /**
   * Stops any turn, and lets another process write. A turn that waits for the user goes on waiting in storage, and here its
   * `finished` gives `stopped` with `APPROVAL_PENDING`. A process has one object for a session, so this closes it for all
   * who hold it.
   */
  close(): Promise<void>;
}

export interface SessionSummary {
  id: string;
  /** The one that was set, or else the start of the first prompt. */
  title: string;
  /** Milliseconds since 1970, as is `updated_at`. */
  created_at: number;
  updated_at: number;
}

/** Most recently written first. */
export interface SessionPage {
  items: SessionSummary[];
  /** Pass it as `cursor` for the next page. Absent on the last one. */
  next_cursor?: string;
}
