import type { CallOptions } from "../model/call.ts";
import { model_error } from "../model/errors.ts";
import type { ModelLine } from "../model/line.ts";
import type { LanguageModel } from "../model/model.ts";
import type { Reply } from "../model/reply.ts";
import type { Validator } from "../schema/compile.ts";
import type { Approvals } from "./approvals.ts";
import type { Gauge } from "./gauge.ts";
import type { SessionHost } from "./host.ts";
import type { Journal } from "./journal.ts";
import type { Prompt } from "./prompt.ts";

/** Work on a session that can be stopped: a turn, or a compaction between turns. */
export interface Run {
  readonly host: SessionHost;
  readonly journal: Journal;
  /** Empty between turns. */
  readonly turn_id: string;
  readonly signal: AbortSignal;
  /** Set while a turn runs. */
  line?: ModelLine | undefined;
}

export interface TurnRun extends Run {
  readonly prompt: Prompt;
  readonly gauge: Gauge;
  readonly approvals: Approvals;
  /** The caller's own schema for the answer. After a restart there is only the stored JSON Schema. */
  validate?: Validator["validate"] | undefined;
  /** Set once the turn's end is decided. Later input starts the next turn. */
  closing: boolean;
  /** The session's model as of now. */
  model(): LanguageModel;
  /** Resolves when the commands given so far have been taken in. Undefined if none is on its way. */
  incoming(): Promise<void> | undefined;
  /** Makes the compactions that were asked for. Undefined if there are none. */
  compact_on_request(): Promise<void> | undefined;
}

export function model_call_options(run: Run, model: LanguageModel, new_reply: () => Reply): CallOptions {
  const { host, journal, turn_id, signal, line } = run;
  return {
    signal,
    line,
    limits: host.settings,
    new_reply,
    on_retry(attempt, delay_ms, cause) {
      const { code, message } = model_error(model, cause);
      const error = { code, message: host.redactor.text(message) };
      journal.emit({ type: "retry", attempt, delay_ms, error, session_id: journal.id, turn_id });
    },
  };
}
