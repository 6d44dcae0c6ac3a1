import type { ModelSettings, SessionEvent } from "@downcity/plugin-api";
import type { Validator } from "@downcity/support/schema";
import { DowncityError } from "@downcity/workspace/protocol";
import type { SessionAudience, SessionJournal } from "../history/journal.ts";
import type { CallOptions } from "../model/call.ts";
import { model_error } from "../model/errors.ts";
import type { LanguageModel } from "../model/model.ts";
import type { Reply } from "../model/reply.ts";
import type { Redactor } from "../secrets/redact.ts";
import type { OnApproval } from "../tools/direct.ts";
import type { Snapshot } from "../tools/pipeline.ts";
import type { Approvals } from "./approvals.ts";
import type { CommandQueue } from "./commands.ts";
import type { ContextUsage } from "./context-usage.ts";
import type { RequestHistory } from "./request-history.ts";

export const SESSION_LIMITS = {
  /** The model's, in tokens. Compaction starts at 80 % of it. */
  context_window: 128_000,
  /** Model calls in one turn. */
  max_steps: 200,
  /** Further tries of a model call that failed in a way that may pass. */
  max_retries: 5,
  /** The first wait between tries. It doubles each time. */
  retry_delay_ms: 500,
  /** How long a model may send nothing before the call counts as failed. */
  stream_timeout_ms: 300_000,
  /** How much of one tool result the model is shown at once. Less in a small window. */
  max_result_bytes: 50_000,
  /** One prompt, images and files included. */
  max_prompt_bytes: 32_000_000,
  /** What a model may stream for one reply. */
  max_reply_bytes: 16_000_000,
  /** Idle sessions that one Workspace keeps open. Beyond it the oldest give up their lock until they are used again. */
  max_idle_sessions: 256,
};

/** The Agent's options that its sessions read. */
export interface SessionSettings extends Readonly<typeof SESSION_LIMITS> {
  readonly id: string;
  readonly instruction?: string;
  readonly model?: LanguageModel;
  readonly model_settings?: ModelSettings;
  readonly on_approval?: OnApproval;
}

/** What sessions need of the Agent and the Workspace that they run in. */
export interface SessionHost extends SessionAudience {
  readonly settings: SessionSettings;
  readonly redactor: Redactor;
  /** Aborts when the Agent leaves the Workspace. */
  readonly signal: AbortSignal;
  /** Waits for the changes that were made so far, and freezes the outcome for one step. */
  checkpoint(signal: AbortSignal): Promise<Snapshot>;
}

/** What `session.set` chose, by session id. */
export class SessionModels extends Map<string, LanguageModel> {
  current({ journal, host }: Pick<Run, "journal" | "host">): LanguageModel {
    const model = this.get(journal.id) ?? host.settings.model;
    if (model) return model;
    const remedy = "Give it a `model`, or call session.set({ model }).";
    throw new DowncityError("MODEL_MISSING", `Agent "${host.settings.id}" has no model. ${remedy}`);
  }
}

export interface SessionParts {
  readonly host: SessionHost;
  readonly journal: SessionJournal;
  readonly models: SessionModels;
  readonly commands: CommandQueue<Run>;
}

/** Work on a session that can be stopped: a turn, or a compaction between turns. */
export interface Run extends SessionParts {
  /** Empty between turns. */
  readonly turn_id: string;
  readonly signal: AbortSignal;
}

export interface TurnRun extends Run {
  readonly history: RequestHistory;
  readonly context_usage: ContextUsage;
  readonly approvals: Approvals;
  /** The caller's own schema for the answer. After a restart there is only the stored JSON Schema. */
  validate?: Validator["validate"] | undefined;
  /** Set once the turn's end is decided. Later input starts the next turn. */
  closing: boolean;
}

type Unaddressed<Event> = Event extends unknown ? Omit<Event, "session_id" | "turn_id"> : never;

/** Publishes an event that is never stored, such as a delta or a retry. */
export function emit({ journal, turn_id }: Run, event: Unaddressed<SessionEvent>): void {
  journal.emit(Object.assign(event, { session_id: journal.id, turn_id }));
}

export function model_call_options(run: Run, model: LanguageModel, new_reply: () => Reply): CallOptions {
  return {
    signal: run.signal,
    limits: run.host.settings,
    new_reply,
    on_retry: (attempt, delay_ms, cause) =>
      emit(run, {
        type: "retry",
        attempt,
        delay_ms,
        error: run.host.redactor.error(model_error(model, cause)).toJSON(),
      }),
  };
}
