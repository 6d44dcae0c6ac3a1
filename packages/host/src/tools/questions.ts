// Questions and approvals as they are asked and answered, inside a session or outside any.
import type { Approval, ApprovalAnswer, Question, UserContext } from "@downcity/plugin-api";
import { is_text_list } from "@downcity/plugin-api";
import { copy_plain } from "@downcity/support";
import { compile_schema, describe_issues } from "@downcity/support/schema";
import { json_text, type Masked, type Redactor } from "@downcity/support/secrets";
import { invalid_option, is_object, refuse_unknown, text_option } from "@downcity/workspace/checks";
import { type Awaitable, DowncityError, type JsonValue, type Schema } from "@downcity/workspace/protocol";

type Decision = Omit<ApprovalAnswer, "approval_id">;

/** Only `true` or `{ approved: true }` approves. `session_id` is absent for a call made outside a session. */
export type OnApproval = (approval: Approval & { session_id?: string }) => Awaitable<boolean | Decision>;

/** Returns the answer, or undefined to decline. */
export type OnQuestion = (question: Question & { session_id?: string }) => unknown;

/** How the user is reached. Each method rejects if they refuse. */
export interface Asker {
  /** `masked` goes with the request's input. Resolves to the `always_allows` that the user accepted, if they did. */
  approve(request: Omit<Approval, "approval_id">, signal: AbortSignal, masked?: Masked): Promise<string | undefined>;
  /** With `again`, an answer that this work was given to the same question stands. */
  ask(question: Omit<Question, "question_id">, signal: AbortSignal, again?: boolean): Promise<JsonValue>;
}

type Reach = { readonly asker: Asker; readonly signal: AbortSignal };

const MAX_TRIES = 3;

/** `context.ask`. What only the plugin's own schema can refuse, such as a refinement, is asked again with the fault. */
export async function ask_user(
  given: Parameters<UserContext["ask"]>[0] | { message: string; choices?: readonly string[]; schema?: Schema },
  ask: (question: Omit<Question, "question_id">) => Promise<JsonValue>,
  redactor: Redactor,
): Promise<unknown> {
  refuse_unknown("ask()", given, ["message", "choices", "schema"]);
  const message = text_option("message", given.message);
  const choices = "choices" in given ? given.choices : undefined;
  if (choices !== undefined && !(is_text_list(choices) && choices.length > 0 && !given.schema))
    throw invalid_option("choices", "a list of at least one text, with no `schema` beside it", choices);
  const validator = given.schema && (await compile_schema(given.schema, "the question"));
  await validator?.load?.();
  for (let tries = 1, fault = ""; ; tries++) {
    const question = { message: message + fault, choices: choices && [...choices], schema: validator?.json };
    const value = await ask(copy_plain(question, redactor.text));
    const result = (await validator?.validate(value)) ?? { value };
    if (!result.issues) return result.value;
    if (tries === MAX_TRIES) throw invalid_answer(describe_issues(result.issues));
    fault = `\n\nThat answer was not valid: ${describe_issues(result.issues)}`;
  }
}

/** Runs a tool that has no `execute`, as a question. A client that knows the tool answers it, and any other shows it. */
export function ask_client(
  name: string,
  given: unknown,
  output: Schema | undefined,
  origin: Reach,
  redactor: Redactor,
) {
  const tool = { name, input: redactor.json(given) };
  const message = `What is the result of ${name} for ${JSON.stringify(tool.input)}?`;
  const ask = (question: Omit<Question, "question_id">) => origin.asker.ask({ ...question, tool }, origin.signal);
  return ask_user({ message, schema: output ?? {} }, ask, redactor);
}

/** The value as JSON. Throws unless it fits the question. */
export async function check_answer(
  { choices, schema }: Omit<Question, "question_id">,
  value: unknown,
): Promise<JsonValue> {
  const json: JsonValue = JSON.parse(json_text(value));
  if (schema) {
    const { issues } = await (await compile_schema(schema, "the question")).validate(structuredClone(json));
    if (issues) throw invalid_answer(describe_issues(issues));
  } else if (typeof json !== "string" || (choices && !choices.includes(json))) {
    throw invalid_answer(choices ? `it must be one of ${JSON.stringify(choices)}` : "it must be text");
  }
  return json;
}

/** What an `on_approval` callback returned. */
export function decision_of(given: Awaited<ReturnType<OnApproval>>): Decision {
  const { approved, reason, always }: Decision = is_object(given) ? given : { approved: given };
  const text = typeof reason === "string" ? reason : undefined;
  return { approved: approved === true, reason: text, always: always === true || undefined };
}

function invalid_answer(fault: string): DowncityError {
  return new DowncityError("INVALID_ANSWER", `The answer does not fit the question: ${fault}.`);
}

const because = (reason?: string) => (reason ? ` The reason: ${reason}` : "");

export function not_approved(name: string, reason?: string): DowncityError {
  const message = `The user did not approve this call of ${name}, so it did not run.`;
  return new DowncityError("APPROVAL_DENIED", message + because(reason));
}

export function declined({ tool }: Pick<Question, "tool">, reason?: string): DowncityError {
  if (tool) return new DowncityError("TOOL_FAILED", `${tool.name} failed: ${reason ?? "the client gave no result."}`);
  return new DowncityError("QUESTION_DECLINED", `The user did not answer the question.${because(reason)}`);
}
