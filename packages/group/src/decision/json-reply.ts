import { call_model, type LanguageModel, type ModelRequest, Reply } from "@downcity/model";
import { text_of } from "@downcity/plugin-api";
import { RETRIES } from "./model.ts";

export interface Question {
  settings: Omit<ModelRequest, "prompt">;
  instruction: string;
  text: string;
}

/**
 * Asks a text model for one JSON object, outside any session. Gives the reply from its first brace to its last, not yet
 * parsed, since models like to put JSON in a code fence or after a sentence. Throws the provider's own error.
 */
export async function json_reply(model: LanguageModel, question: Question, signal: AbortSignal): Promise<string> {
  const request: ModelRequest = {
    ...question.settings,
    prompt: [
      { role: "system", content: question.instruction },
      { role: "user", content: [{ type: "text", text: question.text }] },
    ],
  };
  const reply = await call_model(model, () => structuredClone(request), {
    ...RETRIES,
    signal,
    new_reply: () => new Reply(),
  });
  const answer = text_of(reply.parts);
  return answer.slice(answer.indexOf("{"), answer.lastIndexOf("}") + 1);
}
