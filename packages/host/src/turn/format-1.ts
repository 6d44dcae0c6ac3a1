// A step that was stored in format 1 says neither which tools it offered nor which secrets its calls held.

import { DowncityError } from "@downcity/workspace/protocol";
import type { OpenCall, SessionState } from "../history/state.ts";
import type { Snapshot } from "../tools/context.ts";
import { unknown_tool } from "../tools/pipeline.ts";
import type { TurnRun } from "./context.ts";
import { offered_in, plan_step } from "./request.ts";

/** Says why a call must not run, if it must not. */
export type Refusal = (call: OpenCall) => DowncityError | undefined;

export function has_old_mask(state: SessionState, input: unknown): boolean {
  return state.format === 1 && JSON.stringify(input).includes("[redacted]");
}

/** For the open calls of such a step. The hooks are asked again what that step offered. */
export async function old_step_refusal(run: TurnRun, snapshot: Snapshot): Promise<Refusal | undefined> {
  const { state } = run.journal;
  if (state.format > 1) return undefined;
  const offered = offered_in(await plan_step(run, snapshot, state.turn?.steps ?? 1)).map(({ name }) => name);
  return ({ part: { name, input } }) => {
    if (!offered.includes(name)) return unknown_tool(name, offered);
    if (!has_old_mask(state, input)) return undefined;
    return new DowncityError(
      "SECRET_MASKED",
      `${name} did not run, as a secret in its input was not stored. Call it again.`,
    );
  };
}
