import type { Experimental_DecisionModelV4 } from "@ai-sdk/provider";
import { model_error, with_retries } from "@downcity/model";
import { ignore } from "@downcity/support";
import { invalid_option } from "@downcity/workspace/checks";
import { type Awaitable, DowncityError } from "@downcity/workspace/protocol";

/** The chat as text, and a yes-or-no question for each member, whose id is the member's. */
export interface DecisionRequest {
  state: { type: "text"; text: string };
  questions: { id: string; type: "boolean"; instructions: string }[];
}

export interface DecisionResponse {
  /** `probability` is the confidence in `value`. A missing answer, or no probability from 0 to 1, fails the dispatch. */
  answers: readonly { question_id: string; value?: unknown; probability?: number | undefined }[];
}

/** Answers yes-or-no questions about a text, as `embassy.user.ai.decision` does. */
export interface DecisionModel {
  decision(input: DecisionRequest, signal: AbortSignal): Awaitable<DecisionResponse>;
}

/**
 * An AI SDK decision model, whichever copy of `@ai-sdk/provider` it was built on. It gives the probability of true, and
 * its answer counts as true above 0.5.
 */
export interface AiDecisionModel {
  readonly provider: string;
  readonly modelId: string;
  readonly supportedQuestionTypes: readonly string[];
  doDecide(options: never): PromiseLike<unknown>;
}

export type GroupModel = DecisionModel | AiDecisionModel;

/** There is no timeout for one try, as the Group's `decision_timeout_ms` bounds all of them together. */
export const RETRIES = {
  limits: { max_retries: 2, retry_delay_ms: 500, stream_timeout_ms: Infinity, max_reply_bytes: 1_000_000 },
  on_retry: ignore,
};

/** Whether a Group takes this as its `model`. False for a text model. */
export function is_decision_model(model: unknown): model is GroupModel {
  const { decision, doDecide, supportedQuestionTypes } = Object(model);
  if (typeof decision === "function") return true;
  return typeof doDecide === "function" && supportedQuestionTypes?.includes("boolean") === true;
}

export function check_decision_model(model: unknown): void {
  if (is_decision_model(model)) return;
  const kinds = "an AI SDK decision model that takes boolean questions, or { decision(input, signal) }";
  if (typeof Object(model).doStream !== "function") throw invalid_option("model", kinds, model);
  const remedy = `Give it ${kinds}. If you have no such model, wrap this one: text_decision(model).`;
  throw new DowncityError("INVALID_OPTION", `A Group's \`model\` is a decision model, not a text model. ${remedy}`);
}

export async function ask(model: GroupModel, request: DecisionRequest, signal: AbortSignal): Promise<DecisionResponse> {
  if ("decision" in model) return model.decision(request, signal);
  const { answers } = await call(model, request, signal).catch((error) => {
    throw model_error(model, error);
  });
  return {
    answers: Object.entries(answers ?? {}).flatMap(([question_id, answer]) => {
      if (answer?.type !== "boolean") return [];
      // Here `probability` is P(true). One that is out of range stays as it is, to be reported as it came.
      const p = answer.probability;
      const value = !(typeof p === "number" && p >= 0 && p <= 0.5);
      return { question_id, value, probability: value ? p : complement(p) };
    }),
  };
}

async function call(model: AiDecisionModel, request: DecisionRequest, signal: AbortSignal) {
  const questions = Object.fromEntries(request.questions.map(({ id, ...question }) => [id, question]));
  const ask = { state: [request.state], questions, abortSignal: signal };
  return with_retries(async () => (model as Experimental_DecisionModelV4).doDecide(ask), { ...RETRIES, signal });
}

/** 1 - p, without the noise of binary fractions that would put 1 - 0.6 on either side of a threshold. */
export function complement(p: number): number {
  return Math.round((1 - p) * 1e12) / 1e12;
}
