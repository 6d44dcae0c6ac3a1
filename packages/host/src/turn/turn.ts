import type { AssistantPart } from "@downcity/plugin-api";
import { FORMAT } from "@downcity/records";
import { abortable, next_tick, unique_id } from "@downcity/support";
import { compile_schema, describe_issues } from "@downcity/support/schema";
import { parse_json } from "@downcity/workspace/checks";
import { DowncityError, type JsonSchema, type JsonValue, message_of } from "@downcity/workspace/protocol";
import { deliveries, type Ending } from "../history/endings.ts";
import type { ReplyRecord, SessionRecord } from "../history/records.ts";
import type { TurnState } from "../history/state.ts";
import { call_model } from "../model/call.ts";
import { model_error, remedy_for } from "../model/errors.ts";
import { type OnDelta, Reply, text_of } from "../model/reply.ts";
import { NO_USAGE } from "../model/usage.ts";
import { StreamRedactor } from "../secrets/redact.ts";
import { run_calls } from "./calls.ts";
import { compact, type Keep } from "./compaction.ts";
import { emit, model_call_options, type TurnRun } from "./context.ts";
import { old_step_refusal } from "./format-1.ts";
import { AS_STORED, next_fallback, sends_attachments } from "./history-fallback.ts";
import { build_request, offered_in, plan_step, type StepPlan } from "./request.ts";

/** A model and tools that never wait would otherwise keep timers, and so `stop()`, from ever running. */
const YIELD_EVERY_MS = 20;
const MAX_CORRECTIONS = 3;

/**
 * Takes the open turn to its end. All that it decides, it decides from the log, so the same loop carries on a turn that
 * another process began. A stop, a limit or a failure is thrown.
 */
export async function run_turn(run: TurnRun, turn: TurnState): Promise<Ending> {
  const { host, journal, commands, signal } = run;
  const { state } = journal;
  let yielded_at = Date.now();

  // Another process stopped in the middle of a step.
  if (state.calls.size > 0) {
    signal.throwIfAborted();
    using snapshot = await host.checkpoint(signal);
    await run_calls(run, snapshot, await old_step_refusal(run, snapshot));
  }

  for (;;) {
    await commands.taken_in(signal);
    const has_answered = turn.reply !== undefined && turn.reply.message === state.messages.at(-1);
    const ending = has_answered && (await judge_answer(run, turn));
    if (ending && deliveries(state, turn.id).length === 0) {
      run.closing = true;
      return ending;
    }
    signal.throwIfAborted();
    check_limits(run, turn);

    // The checkpoint: what has changed takes effect here, and the step runs on a frozen snapshot.
    await commands.drain(run);
    if (run.context_usage.is_full(state, host.settings.context_window))
      await compact(run, run.models.current(run), "recent");
    using snapshot = await host.checkpoint(signal);
    const model = run.models.current(run);
    const inputs = deliveries(state, turn.id);
    if (inputs.length > 0) await journal.commit(inputs);

    const plan = await plan_step(run, snapshot, model, turn.steps + 1);
    await journal.commit(await ask_model(run, plan));
    await run_calls(run, snapshot);

    if (Date.now() - yielded_at < YIELD_EVERY_MS) continue;
    await next_tick();
    yielded_at = Date.now();
  }
}

export function limit_reached(name: "steps" | "tokens" | "ms", limit: number): DowncityError {
  return new DowncityError("LIMIT_REACHED", `The turn reached its limit of ${limit} ${name}. Prompt again to go on.`);
}

function check_limits({ host }: TurnRun, { limits, steps, usage }: TurnState): void {
  const max_steps = limits?.steps ?? host.settings.max_steps;
  if (steps >= max_steps) throw limit_reached("steps", max_steps);
  if (limits?.tokens !== undefined && usage.total_tokens >= limits.tokens) throw limit_reached("tokens", limits.tokens);
}

/**
 * Gets the model's reply, as records to store. When the provider refuses the history, as too long or as malformed, the
 * history is shortened or simplified and sent again, so that no session becomes unusable.
 */
async function ask_model(run: TurnRun, plan: StepPlan): Promise<SessionRecord[]> {
  const { host, journal, signal } = run;
  const { state } = journal;
  const { model } = plan;
  const model_key = `${model.provider}/${model.modelId}`;
  const accepted = state.fallbacks.get(model_key) ?? AS_STORED;
  const ways_to_shorten: Keep[] = ["recent", "unanswered"];
  let fallback = accepted;
  let refusal: unknown;
  let streaming: Reply | undefined;
  const options = model_call_options(run, model, () => (streaming = streaming_reply(run)));

  for (;;) {
    const started_at = Date.now();
    try {
      const reply = await call_model(model, () => build_request(run, plan, fallback), options);
      const records: SessionRecord[] = state.format < FORMAT ? [{ type: "format", format: FORMAT }] : [];
      if (fallback !== accepted) {
        records.push({ type: "plain", model: model_key, ...fallback });
        const outcome = "What it refused of earlier turns is now left out for this model.";
        host.logger.warn(`${model_error(model, refusal).message} ${outcome}`, { session_id: journal.id });
      }
      return [...records, reply_record(run, plan, reply, started_at)];
    } catch (error) {
      if (signal.aborted) return keep_partial(run, plan, streaming, started_at);
      const too_heavy = Object(error).statusCode === 413 && sends_attachments(state, fallback);
      const remedy = too_heavy ? "simplify" : remedy_for(error);
      if (remedy === "compact" && (await shorten(run, plan, ways_to_shorten))) continue;
      const next = remedy === "simplify" && next_fallback(state, fallback);
      if (!next) throw model_error(model, error);
      fallback = next;
      refusal = error;
    }
  }
}

function streaming_reply(run: TurnRun): Reply {
  const { redactor } = run.host;
  const send: OnDelta = (type, text) => emit(run, { type, text });
  if (!redactor.has_secrets) return new Reply(send);
  const deltas = new StreamRedactor(redactor, send);
  return new Reply(deltas.write.bind(deltas), deltas.flush.bind(deltas));
}

async function shorten(run: TurnRun, { model }: StepPlan, ways: Keep[]): Promise<boolean> {
  for (let keep = ways.shift(); keep; keep = ways.shift()) if (await compact(run, model, keep)) return true;
  return false;
}

/** The user has read what came before a stop, so the model should know that it said it. */
async function keep_partial(
  run: TurnRun,
  plan: StepPlan,
  partial: Reply | undefined,
  started_at: number,
): Promise<never> {
  const text = partial && partial.finish_reason === undefined ? text_of(partial.parts) : "";
  const reply = { parts: [{ type: "text" as const, text }], finish_reason: "stopped", usage: NO_USAGE };
  if (text.trim()) await run.journal.commit([reply_record(run, plan, reply, started_at)]);
  throw run.signal.reason;
}

function reply_record(
  run: TurnRun,
  plan: StepPlan,
  reply: Pick<Reply, "parts" | "usage" | "finish_reason">,
  at: number,
): ReplyRecord {
  const { finish_reason = "stop", usage } = reply;
  const content = usable_parts(run, reply.parts, finish_reason);
  const model = { provider: plan.model.provider, id: plan.model.modelId };
  const message = { role: "assistant" as const, id: unique_id(), turn_id: run.turn_id, at, content, model, usage };
  const record: ReplyRecord = { type: "reply", message, finish_reason, model_ms: Date.now() - at };
  const offered = offered_in(plan);
  for (const part of content) {
    if (part.type !== "tool_call" || part.provider_executed) continue;
    const { input, masked } = run.host.redactor.mask_input(part.input);
    part.input = input;
    if (masked) record.masked = { ...record.masked, [part.call_id]: masked };
    if (!offered.some((tool) => tool.name === part.name)) record.offered = offered.map((tool) => tool.name);
  }
  return record;
}

function usable_parts({ journal, host }: TurnRun, parts: AssistantPart[], finish_reason: string): AssistantPart[] {
  const cut_short = finish_reason === "length" || finish_reason === "content-filter";
  const ids = new Set<string>();
  return parts.filter((part) => {
    if (part.type === "text" || part.type === "reasoning") {
      // Signed reasoning has to go back exactly as it came.
      part.text = part.type === "reasoning" && part.metadata ? part.text.toWellFormed() : host.redactor.text(part.text);
      return part.text !== "" || part.metadata !== undefined;
    }
    if (part.type !== "tool_call") return true;
    if (part.provider_executed) {
      return !cut_short || parts.some((other) => other.type === "tool_result" && other.call_id === part.call_id);
    }
    // The arguments of a reply that was cut short may be cut short too.
    if (cut_short) return false;
    // Some providers give no id, or the same one each time, and then reject a history that repeats it.
    if (!part.call_id || journal.state.call_ids.has(part.call_id) || ids.has(part.call_id)) {
      part.call_id = `call_${crypto.randomUUID().replaceAll("-", "")}`;
    }
    ids.add(part.call_id);
    part.malformed &&= host.redactor.text(part.malformed);
    return true;
  });
}

/** What a reply that calls no tool means for the turn. Undefined if the model has to go on. */
async function judge_answer(run: TurnRun, { reply, output, corrections }: TurnState): Promise<Ending | undefined> {
  switch (reply?.finish_reason) {
    case "paused":
      return undefined;
    case "stopped":
      return { stop_reason: "stopped" };
    case "length": {
      const remedy = "Raise model_settings.max_output_tokens, or prompt it to go on.";
      return {
        stop_reason: "length",
        error: new DowncityError("OUTPUT_TRUNCATED", `The reply was cut short. ${remedy}`),
      };
    }
    case "content-filter":
      return {
        stop_reason: "refusal",
        error: new DowncityError("MODEL_REFUSED", "The model refused to answer. Ask another way."),
      };
  }
  if (!output) return { stop_reason: "done" };

  const answer = await read_answer(run, output, text_of(reply?.message.content ?? []));
  if (typeof answer !== "string") return { stop_reason: "done", output: answer };
  const fault = run.host.redactor.text(answer);
  if (corrections >= MAX_CORRECTIONS) {
    const tries = `The model gave no valid answer in ${corrections + 1} tries`;
    throw new DowncityError("INVALID_OUTPUT", `${tries}: ${fault}. Try a simpler schema or another model.`);
  }
  const text = `That answer is not valid: ${fault}. Answer again, with the JSON alone.`;
  const about = { id: unique_id(), turn_id: run.turn_id, at: Date.now() };
  await run.journal.commit([
    { type: "correction", message: { role: "user", ...about, content: [{ type: "text", text }] } },
  ]);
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
