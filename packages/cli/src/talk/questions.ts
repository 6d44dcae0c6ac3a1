import type { Question } from "@downcity/plugin-api";
import { describe_field, describe_question } from "../view/questions.ts";

export const DECLINE = "/decline";

/** A terminal, as a question needs it. */
export interface LineInput {
  say(...lines: string[]): void;
  /** The next line, or one of the keys. Undefined if none will come. */
  read(prompt: string, keys: string[]): Promise<string | undefined>;
}

/** Asks for each field of the answer in turn, until it fits. Undefined if the user declines. */
export async function ask_question(question: Question, member: string | undefined, input: LineInput): Promise<unknown> {
  const { ask_by_field } = await import("@downcity/agent/rpc");
  input.say(...describe_question(question, member, DECLINE));
  return ask_by_field(question, async (field, fault) => {
    const { lines, prompt, keys } = describe_field(field, fault);
    input.say(...lines);
    const typed = (await input.read(prompt, keys))?.trim();
    return typed === DECLINE ? undefined : typed;
  });
}
