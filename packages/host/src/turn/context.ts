import type {
  ContextUsage,
  FactOptions,
  LanguageModel,
  ModelFacts,
  PromptAttachments,
  RequestHistory,
} from "@downcity/model";
import type {
  Caller,
  HookName,
  Metadata,
  ModelChoice,
  ModelSettings,
  SessionEvent,
  StepContext,
  Turn,
} from "@downcity/plugin-api";
import type { RecentMessages } from "@downcity/records";
import type { Validator } from "@downcity/support/schema";
import { DowncityError, type Narrowed } from "@downcity/workspace/protocol";
import type { SessionJournal } from "../history/journal.ts";
import type { AnswerRecord, CommandCall } from "../history/records.ts";
import type { SessionState } from "../history/state.ts";
import { type AgentCall, call_error, type ModelHost } from "../model/call.ts";
import type { ToolSpec } from "../tools/compose.ts";
import { Contexts, is_alike, type Origin, type SessionAccess, type Snapshot } from "../tools/context.ts";
import type { Asker, OnApproval, OnQuestion } from "../tools/questions.ts";
import type { CommandQueue } from "./commands.ts";
import type { Requests } from "./requests.ts";

export const SESSION_LIMITS = {
  /** Model calls in one turn. */
  max_steps: 200,
  /** Further tries of a model call that failed in a way that may pass. */
  max_retries: 5,
  /**
   * The first wait between tries. It doubles each time, up to 30 s. A wait that the provider asks for, by `Retry-After`
   * or Gemini's `retryDelay`, is obeyed up to an hour.
   */
  retry_delay_ms: 500,
  /**
   * How long a model may send nothing before the call is tried again. Claude's pings and the keep-alives of the
   * Responses API extend it up to twelve times. In your own program, Node's `fetch` gives up after five minutes
   * whatever this says: see docs/models.md.
   */
  stream_timeout_ms: 300_000,
  /** How much of one tool result the model is shown at once. At most a tenth of the window. */
  max_result_bytes: 50_000,
  /** One prompt with its images and files, as UTF-8 or base64. */
  max_prompt_bytes: 32_000_000,
  /** What a model may stream for one reply, where a delta counts as 16 at least. Past it the turn fails. */
  max_reply_bytes: 16_000_000,
  /** Idle sessions that one Workspace keeps in memory. Beyond it the oldest are read again when they are next used. */
  max_idle_sessions: 256,
};

/** The Agent's options that its sessions read. */
export interface SessionSettings extends Readonly<typeof SESSION_LIMITS>, FactOptions {
  readonly id: string;
  readonly instruction?: string;
  readonly model?: LanguageModel;
  readonly model_settings?: ModelSettings;
  readonly clear_history?: boolean;
  readonly on_approval?: OnApproval;
  readonly on_question?: OnQuestion;
}

/** What sessions need of the Agent and the Workspace that they run in. */
export interface SessionHost extends ModelHost {
  readonly settings: SessionSettings;
  /** Aborts when the Agent leaves the Workspace. */
  readonly signal: AbortSignal;
  /** Waits for the changes that were made so far, and freezes the outcome for one step. */
  checkpoint(signal: AbortSignal): Promise<Snapshot & Disposable>;
  /** As things are now. */
  snapshot(): Snapshot;
  /** Whether a plugin has this hook, or one that is being added does. */
  has_hook(name: HookName): boolean;
  log_event(event: SessionEvent): void;
  warm_up(): void;
}

export interface SessionFamily {
  /** The session's state, then its parent's, and so on. */
  readonly lineage: readonly SessionState[];
  /** The session that the user deals with. */
  readonly root_id: string;
  /** Brings the ancestors' states up to date. */
  load(): Promise<void>;
  /** Resolves when each ancestor has stored the session's usage and requests as they are now. */
  report(): Promise<void>;
  /** Gives a child the answer to its request. */
  forward(child_id: string, answer: AnswerRecord): Promise<unknown>;
  stop_children(): Promise<void>;
}

/** What a turn needs of its session, beyond the log. */
export interface SessionLink extends SessionAccess {
  readonly family: SessionFamily;
  readonly commands: { rerun(call: CommandCall, may_start?: boolean): Promise<Turn | undefined> | undefined };
  /** What hooks had narrowed for the call that made this child. */
  readonly narrowed: Narrowed | undefined;
  /** A restart lost `narrowed`, and no narrowed call has opened the child since, so none of its calls may run. */
  readonly lost_narrowing: boolean;
  /** A Group's member replies with nothing when it has nothing to add. */
  readonly may_stay_silent: boolean;
  /** Throws if there is none. */
  choose_model(): ModelChoice;
  /** The window, output limit and prices of the session's model. */
  facts(): Promise<ModelFacts>;
  /** What the tools and hooks of a turn see of this metadata of its prompt. */
  metadata_for(given: Metadata | undefined): Metadata;
  /** With no `turn_id`, the work is outside any turn. */
  origin(signal: AbortSignal, about?: { turn_id?: string; asker?: Asker | undefined; caller?: Caller }): Origin;
}

export interface SessionParts {
  readonly host: SessionHost;
  readonly journal: SessionJournal;
  readonly link: SessionLink;
  readonly commands: CommandQueue<Run>;
}

/** All of a model request but the history. */
export interface StepPlan {
  model: LanguageModel;
  instruction: string;
  /** From 1 in each turn. */
  readonly step: number;
  /** The only tools that the model may call. It is sent those that are not deferred. */
  tools: readonly ToolSpec[];
  settings: ModelSettings | undefined;
  reminders: string[];
  /** It offers fewer tools than the Agent has. */
  is_narrowed?: boolean;
  /** The request has left out images, which the model must be able to ask for even if it has no other tool. */
  lacks_images?: boolean;
}

/** Work that one model request does and the next reuses. It is kept when an idle session gives up its lease. */
export interface RequestCaches {
  readonly history: RequestHistory;
  readonly context_usage: ContextUsage;
  /** The session's latest step in this process, whose request the provider may still have in its cache. */
  readonly latest: { plan?: StepPlan | undefined };
}

/** Work on a session that can be stopped: a turn, or a compaction between turns. */
export interface Run extends SessionParts, RequestCaches {
  /** Empty between turns. */
  readonly turn_id: string;
  readonly signal: AbortSignal;
  /** For its hooks. */
  readonly asker?: Asker;
  contexts?: Contexts<StepContext>;
  loaded?: { attachments: PromptAttachments; messages: RecentMessages };
}

export interface TurnRun extends Run {
  readonly requests: Requests;
  /** The caller's own schema for the answer. After a restart there is only the stored JSON Schema. */
  validate?: Validator["validate"] | undefined;
  /** Set once the turn's end is decided. Later input starts the next turn. */
  closing: boolean;
}

type Unaddressed<Event> = Event extends unknown ? Omit<Event, "session_id" | "turn_id"> : never;

/** Publishes an event that is never stored, such as a delta or a retry. */
export function emit({ journal, turn_id }: Run, event: Unaddressed<SessionEvent>): void {
  journal.emit_live(Object.assign(event, { session_id: journal.id, turn_id }));
}

/** The contexts of a run's hooks, which are made again only when the plugins or the environment change. */
export function contexts_of(run: Run, snapshot: Snapshot): Contexts<StepContext> {
  const { link, signal, asker, turn_id } = run;
  if (!run.contexts || !is_alike(run.contexts.snapshot, snapshot))
    run.contexts = new Contexts<StepContext>(snapshot, link.origin(signal, { turn_id, asker }), { turn_id });
  return run.contexts;
}

export function run_error({ host, journal }: Run, call: AgentCall, cause: unknown): DowncityError {
  return call_error(host, journal.state.header?.user, call, cause);
}

/** Makes the call part of the run: its retries are events, and a limit on cost holds only if it has prices. */
export function tell_retries(run: Run, call: Omit<AgentCall, "on_retry">): AgentCall {
  const on_retry: AgentCall["on_retry"] = (attempt, delay_ms, cause) => {
    emit(run, { type: "retry", attempt, delay_ms, error: run_error(run, call, cause).toJSON() });
  };
  const { request } = call;
  const priced_request: AgentCall["request"] = (model, facts) => {
    if (facts.prices || run.link.family.lineage.every(({ turn }) => turn?.limits?.cost_usd === undefined))
      return request(model, facts);
    const remedy = `Give the Agent \`prices: { "${model.modelId}": { input, output } }\`, or limit \`tokens\` instead.`;
    throw new DowncityError("PRICES_UNKNOWN", `\`limits.cost_usd\` needs the model's prices. ${remedy}`);
  };
  const on_waiting = (silent_ms: number) => emit(run, { type: "waiting", silent_ms });
  return Object.assign(call, { on_retry, on_waiting, request: priced_request });
}
