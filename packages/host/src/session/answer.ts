import { DowncityError, type JsonSchema, type JsonValue, message_of } from "@downcity/workspace/protocol";
import { text_of } from "../model/reply.ts";
import { compile_schema, describe_issues } from "../schema/compile.ts";
import { abortable } from "../support/async.ts";
import { unique_id } from "../support/ids.ts";
import { parse_json } from "../support/json.ts";
import type { Ending } from "./endings.ts";
import type { ReplyRecord } from "./records.ts";
import type { TurnRun } from "./run.ts";

const MAX_CORRECTIONS = 3;

/** What a reply that calls no tool means for the turn. Undefined if the model has to go on. */
export async function judge_answer(run: TurnRun, { finish_reason, message }: ReplyRecord): Promise<Ending | undefined> {
  if (finish_reason === "paused") return undefined;
  if (finish_reason === "length") {
    const remedy = "Raise model_settings.max_output_tokens, or prompt it to go on.";
    return {
      stop_reason: "length",
      error: new DowncityError("OUTPUT_TRUNCATED", `The reply was cut short. ${remedy}`),
    };
  }
  if (finish_reason === "content-filter") {
    return {
      stop_reason: "refusal",
      error: new DowncityError("MODEL_REFUSED", "The model refused to answer. Ask another way."),
    };
  }
  if (finish_reason === "stopped") return { stop_reason: "stopped" };
  const { output, corrections = 0 } = run.journal.state.turn ?? {};
  if (!output) return { stop_reason: "done" };

  const answer = await read_answer(run, output, text_of(message.content));
  if (typeof answer !== "string") return { stop_reason: "done", output: answer };
  const fault = run.host.redactor.text(answer);
  if (corrections >= MAX_CORRECTIONS) {
    const tries = `The model gave no valid answer in ${corrections + 1} tries`;
    throw new DowncityError("INVALID_OUTPUT", `${tries}: ${fault}. Try a simpler schema or another model.`);
  }
  const content = [
    { type: "text" as const, text: `That answer is not valid: ${fault}. Answer again, with the JSON alone.` },
  ];
  const correction = { role: "user" as const, id: unique_id(), turn_id: run.turn_id, at: Date.now(), content };
  await run.journal.commit([{ type: "correction", message: correction }]);
}

/** The structured answer, or what is wrong with it. */
async function read_answer(run: TurnRun, schema: JsonSchema, text: string): Promise<Ending["output"] | string> {
  let json: JsonValue;
  try {
    json = parse_json(text.trim().replace(/^```(?:json)?(.*)```$/s, "$1"), "It") as JsonValue;
  } catch (error) {
    return `it is not JSON (${message_of(error)})`;
  }
  run.validate ??= (await compile_schema(schema, "the prompt's output")).validate;
  const result = await abortable(Promise.resolve(run.validate(structuredClone(json))), run.signal);
  return result.issues ? describe_issues(result.issues) : { value: result.value, json };
}
