import type { Caller, Shown } from "@downcity/plugin-api";
import { abortable } from "@downcity/support";
import { type DirectStdio, LiveBytes, LiveOutput } from "@downcity/support/secrets";
import { text_option } from "@downcity/workspace/checks";
import { DowncityError, type JsonValue, type OutputChunk } from "@downcity/workspace/protocol";
import type { Origin, Snapshot } from "./context.ts";
import {
  type Asker,
  check_answer,
  decision_of,
  declined,
  not_approved,
  type OnApproval,
  type OnQuestion,
} from "./questions.ts";

/** With no callback to answer it, an approval fails with `APPROVAL_REQUIRED`, and a question with `ANSWER_REQUIRED`. */
export interface DirectCall {
  name: string;
  input?: unknown;
  /** What hooks are told. Defaults to `{ type: "sdk" }`. */
  caller?: Caller;
  /** Whom the call is made for. Hooks and the tool get it as `context.metadata.user`, and reach only that user's sessions. */
  user?: string | undefined;
  signal?: AbortSignal;
  /** Hears the tool's live output. */
  on_output?(chunk: OutputChunk): void;
  /** Hears what plugins display. Nothing of it is stored. */
  on_show?(shown: Shown): void;
  /** Gives `shell_exec` bytes to read, and hears its output as exact bytes. With `on_bytes`, `on_output` hears only what hooks report. */
  stdio?: DirectStdio;
  /** Takes the place of the Agent's. */
  on_approval?: OnApproval;
  /** Takes the place of the Agent's. */
  on_question?: OnQuestion;
}

/** Runs a tool outside any session. */
export async function call_directly(snapshot: Snapshot, call: DirectCall, signal: AbortSignal): Promise<JsonValue> {
  const { name, input, caller = { type: "sdk" }, user, on_output } = call;
  const output = on_output && new LiveOutput(snapshot.redactor, Number.POSITIVE_INFINITY, on_output);
  const bytes = call.stdio?.on_bytes && new LiveBytes(snapshot.redactor, call.stdio);
  const origin: Origin = {
    caller,
    metadata: Object.freeze(user === undefined ? {} : { user: text_option("user", user) }),
    signal,
    asker: callback_asker(call),
    stdio: call.stdio && { input: call.stdio.input, on_bytes: bytes?.write },
    show: (shown) => call.on_show?.({ ...shown, position: 0 }),
    report: (chunk) => output?.report(chunk),
  };
  try {
    return await snapshot.call_tool(origin, name, input);
  } finally {
    output?.end();
    bytes?.end();
  }
}

/** Outside a session nobody can be asked later, so only a callback can answer. */
function callback_asker({ on_approval, on_question }: DirectCall): Asker {
  const nobody = (callback: string) =>
    `and nobody can be asked. Give the Agent an ${callback} callback, or make the call in a session.`;
  return {
    async approve(request, signal) {
      if (!on_approval)
        throw new DowncityError("APPROVAL_REQUIRED", `${request.name} needs approval, ${nobody("on_approval")}`);
      const answer = Promise.resolve(on_approval({ ...request, approval_id: crypto.randomUUID() }));
      const { approved, reason, always } = decision_of(await abortable(answer, signal));
      if (!approved) throw not_approved(request.name, reason);
      return always ? request.always_allows : undefined;
    },
    async ask(question, signal) {
      if (!on_question)
        throw new DowncityError("ANSWER_REQUIRED", `"${question.message}" needs an answer, ${nobody("on_question")}`);
      const answer = Promise.resolve(on_question({ ...structuredClone(question), question_id: crypto.randomUUID() }));
      const value = await abortable(answer, signal);
      if (value === undefined) throw declined(question);
      return check_answer(question, value);
    },
  };
}
