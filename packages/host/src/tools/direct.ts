import type { Approval, Caller } from "@downcity/plugin-api";
import { abortable } from "@downcity/support";
import { type Awaitable, DowncityError, type JsonValue, type OutputChunk } from "@downcity/workspace/protocol";
import { type DirectStdio, LiveBytes } from "./live-bytes.ts";
import { LiveOutput } from "./live-output.ts";
import { type CallOrigin, run_tool, type Snapshot } from "./pipeline.ts";

/** `session_id` is absent for a call made outside a session. Only `true` approves. */
export type OnApproval = (approval: Approval & { session_id?: string }) => Awaitable<boolean>;

export interface DirectCall {
  name: string;
  input?: unknown;
  /** What hooks are told. Defaults to `{ type: "sdk" }`. */
  caller?: Caller;
  signal?: AbortSignal;
  on_output?(chunk: OutputChunk): void;
  /** For `shell_exec`. With `on_bytes`, `on_output` hears only what hooks report. */
  stdio?: DirectStdio;
  /** In place of the Agent's. */
  on_approval?: OnApproval;
}

export function not_approved(name: string): DowncityError {
  return new DowncityError("APPROVAL_DENIED", `The user did not approve this call of ${name}, so it did not run.`);
}

/** Runs a tool outside any session, where nobody can be asked later. */
export async function call_directly(snapshot: Snapshot, call: DirectCall, signal: AbortSignal): Promise<JsonValue> {
  const { name, input, caller = { type: "sdk" }, on_output, on_approval } = call;
  const output = on_output && new LiveOutput(snapshot.redactor, Number.POSITIVE_INFINITY, on_output);
  const bytes = call.stdio?.on_bytes && new LiveBytes(snapshot.redactor, call.stdio);
  const stdio = call.stdio && { input: call.stdio.input, on_bytes: bytes?.write };
  const approve: CallOrigin["approve"] = async (request) => {
    if (!on_approval) {
      const remedy = "Give the Agent an on_approval callback, or make the call in a session.";
      throw new DowncityError(
        "APPROVAL_REQUIRED",
        `${request.name} needs approval, and nobody can be asked. ${remedy}`,
      );
    }
    const answer = Promise.resolve(on_approval({ ...request, approval_id: crypto.randomUUID() }));
    if ((await abortable(answer, signal)) !== true) throw not_approved(request.name);
  };
  try {
    const origin = { caller, signal, approve, stdio, report: (chunk: OutputChunk) => output?.report(chunk) };
    return (await run_tool(snapshot, origin, { call_id: crypto.randomUUID(), name, input })).output;
  } finally {
    output?.end();
    bytes?.end();
  }
}
