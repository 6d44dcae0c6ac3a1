// The output limit for routes that would otherwise stop a reply at 4,096 tokens.
import { remedy_for, text_of_error } from "../errors.ts";
import type { ModelFacts } from "../facts/facts.ts";
import { key_of, type LanguageModel } from "../model.ts";
import { ways_of } from "../ways.ts";

const ROUTE_DEFAULT = 4096;
/** For a model whose limit is not known. One that has less says so. */
const USUAL = 32_000;
const TOO_HIGH = /max(imum)?[_ ]?(output[_ ]?)?tokens/i;

/** The limits that providers have named in refusing ours, by model. */
const learnt = new Map<string, number>();

export function output_limit(model: LanguageModel, facts: ModelFacts): number | undefined {
  if (!ways_of(model).needs_output_limit) return undefined;
  const { max_output_tokens: limit = USUAL, context_window: window } = facts;
  // The limit counts against the window, of which compaction keeps a fifth free.
  const fitting = limit <= window / 2 ? limit : Math.min(limit, Math.max(Math.floor(window / 5), ROUTE_DEFAULT));
  return Math.min(fitting, learnt.get(key_of(model)) ?? Infinity);
}

/** Whether the error refuses the limit that we chose. Later requests then have a lower one. */
export function learn_output_limit(error: unknown, model: LanguageModel, sent: number): boolean {
  const text = text_of_error(error);
  if (sent <= ROUTE_DEFAULT / 4 || remedy_for(error) !== "simplify" || !TOO_HIGH.test(text)) return false;
  const numbers = (text.match(/\b\d{4,}\b/g) ?? []).map(Number).filter((number) => number >= 1000 && number < sent);
  learnt.set(key_of(model), numbers.length > 0 ? Math.max(...numbers) : Math.floor(sent / 2));
  return true;
}
