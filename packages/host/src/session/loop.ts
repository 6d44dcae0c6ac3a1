import { DowncityError } from "@downcity/workspace/protocol";
import { abortable, is_promise, next_tick } from "../support/async.ts";
import { judge_answer } from "./answer.ts";
import { ask_model } from "./ask.ts";
import { run_calls } from "./calls.ts";
import { compact } from "./compaction.ts";
import { deliveries, type Ending } from "./endings.ts";
import { old_step_refusal } from "./format-1.ts";
import { plan_step } from "./request.ts";
import type { TurnRun } from "./run.ts";
import type { TurnState } from "./state.ts";

/** A model and tools that never wait would otherwise keep timers, and so `stop()`, from ever running. */
const YIELD_EVERY_MS = 20;

/**
 * Takes the open turn to its end. All that it decides, it decides from the log, so the same loop carries on a turn that
 * another process began. A stop, a limit or a failure is thrown.
 */
export async function run_turn(run: TurnRun, turn: TurnState): Promise<Ending> {
  const { state } = run.journal;
  let yielded_at = Date.now();
  for (;;) {
    const incoming = run.incoming();
    if (incoming) await abortable(incoming, run.signal);
    const { reply } = turn;
    if (reply && reply.message === state.messages[state.messages.length - 1] && state.calls.size === 0) {
      const ending = await judge_answer(run, reply);
      if (ending && deliveries(state, turn.id).length === 0) {
        run.closing = true;
        return ending;
      }
    }
    run.signal.throwIfAborted();
    await (state.calls.size > 0 ? finish_step(run) : run_step(run, turn));
    if (Date.now() - yielded_at < YIELD_EVERY_MS) continue;
    await next_tick();
    yielded_at = Date.now();
  }
}

/** The checkpoint, then one model call and its tool calls on what the checkpoint froze. */
async function run_step(run: TurnRun, turn: TurnState): Promise<void> {
  const { host, journal, signal } = run;
  check_limits(run, turn);
  const compacting = run.compact_on_request();
  if (compacting) await compacting;
  if (run.gauge.is_full(journal.state, host.settings.context_window)) await compact(run, run.model(), "recent");

  // Waiting for what is already there would cost a step more than the rest of its checkpoint.
  const frozen = host.checkpoint(signal);
  const snapshot = is_promise(frozen) ? await frozen : frozen;
  try {
    const model = run.model();
    const inputs = deliveries(journal.state, turn.id);
    if (inputs.length > 0) await journal.commit(inputs);
    const planned = plan_step(run, snapshot, model, turn.steps + 1);
    const plan = is_promise(planned) ? await planned : planned;
    await ask_model(run, plan, snapshot.toolset);
    await run_calls(run, snapshot);
  } finally {
    snapshot.release();
  }
}

/** Runs the calls that were left when another process stopped in the middle of a step. */
async function finish_step(run: TurnRun): Promise<void> {
  const snapshot = await run.host.checkpoint(run.signal);
  try {
    await run_calls(run, snapshot, await old_step_refusal(run, snapshot));
  } finally {
    snapshot.release();
  }
}

export function limit_reached(name: "steps" | "tokens" | "ms", limit: number): DowncityError {
  return new DowncityError("LIMIT_REACHED", `The turn reached its limit of ${limit} ${name}. Prompt again to go on.`);
}

function check_limits({ host }: TurnRun, { limits, steps, usage }: TurnState): void {
  const max_steps = limits?.steps ?? host.settings.max_steps;
  if (steps >= max_steps) throw limit_reached("steps", max_steps);
  if (limits?.tokens !== undefined && usage.total_tokens >= limits.tokens) throw limit_reached("tokens", limits.tokens);
}
