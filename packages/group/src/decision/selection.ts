import { invalid_option } from "@downcity/workspace/checks";
import { DowncityError } from "@downcity/workspace/protocol";
import type { GroupSettings } from "../options.ts";
import type { DispatchDecision, DispatchTrigger, MemberDecision } from "../types.ts";
import { complement, type DecisionResponse } from "./model.ts";

/** A member is never chosen at or below the first of these reply probabilities, and always at or above the second. */
const NEVER = 0.4;
const ALWAYS = 0.75;

/** The default strategy's choice, from the model's answers. */
export function select(
  settings: GroupSettings,
  trigger: DispatchTrigger,
  response: DecisionResponse,
): DispatchDecision {
  const answers = settings.members.map(({ id }) => answer_for(id, response));
  const member_decisions = answers.map(({ agent_id, value, probability }): MemberDecision => {
    const reply_probability = value ? probability : complement(probability);
    const answer = { agent_id, value, probability, reply_probability };
    if (trigger === "auto") return { ...answer, selection_probability: Number(value), selected: value };
    const rate = Math.min(1, Math.max(0, (reply_probability - NEVER) / (ALWAYS - NEVER)));
    const random_value = settings.random();
    if (!is_probability(random_value)) throw invalid_option("random()", "a number from 0 to 1", random_value);
    return { ...answer, selection_probability: rate, random_value, selected: rate === 1 || random_value < rate };
  });
  const member_ids = member_decisions.filter((member) => member.selected).map((member) => member.agent_id);
  return { member_ids, member_decisions };
}

function answer_for(agent_id: string, response: DecisionResponse) {
  const invalid = (fault: string) =>
    new DowncityError("INVALID_DECISION", `The decision model gave ${fault} for member "${agent_id}". Prompt again.`);
  const all = Array.isArray(response?.answers) ? response.answers : [];
  const [answer, second] = all.filter((answer) => answer?.question_id === agent_id);
  if (!answer || second) throw invalid(second ? "two answers" : "no answer");
  const { value, probability } = answer;
  if (typeof value !== "boolean") throw invalid("a value that is neither true nor false");
  if (!is_probability(probability)) throw invalid(`no probability from 0 to 1 (${String(probability)})`);
  return { agent_id, value, probability };
}

function is_probability(value: unknown): value is number {
  return typeof value === "number" && value >= 0 && value <= 1;
}
