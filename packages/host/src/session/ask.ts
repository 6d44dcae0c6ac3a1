import type { AssistantPart } from "@downcity/plugin-api";
import { StreamRedactor } from "../agent/redact.ts";
import { call_model } from "../model/call.ts";
import { model_error, remedy_for } from "../model/errors.ts";
import type { LanguageModel } from "../model/model.ts";
import { Reply, text_of } from "../model/reply.ts";
import { FORMAT } from "../storage/record-log.ts";
import { unique_id } from "../support/ids.ts";
import type { Toolset } from "../tools/toolset.ts";
import { compact, type Keep } from "./compaction.ts";
import { AS_STORED, plainer, sends_attachments } from "./plainness.ts";
import type { ReplyRecord, SessionRecord } from "./records.ts";
import { build_request, offered_in, type StepPlan } from "./request.ts";
import { model_call_options, type TurnRun } from "./run.ts";

/**
 * Gets the model's reply and stores it. When the provider refuses the history, as too long or as malformed, the history
 * is put another way: no session may become unusable.
 */
export async function ask_model(run: TurnRun, plan: StepPlan, toolset: Toolset): Promise<void> {
  const { journal, signal } = run;
  const { state, id: session_id } = journal;
  const { model } = plan;
  let reply: Reply | undefined;
  const options = model_call_options(run, model, () => {
    reply = streaming_reply(run);
    return reply;
  });

  const accepted = (state.plainness.size > 0 && state.plainness.get(key_of(model))) || AS_STORED;
  let plainness = accepted;
  let refusal: unknown;
  const ways_to_shorten: Keep[] = ["recent", "unanswered"];
  for (;;) {
    const started_at = Date.now();
    let whole: Reply;
    try {
      whole = await call_model(model, build_request(run, plan, plainness), options);
    } catch (error) {
      if (signal.aborted) return keep_partial(run, plan, reply, started_at);
      const too_heavy = Object(error).statusCode === 413 && sends_attachments(state, plainness);
      const remedy = too_heavy ? "simplify" : remedy_for(error);
      if (remedy === "compact" && (await shorten(run, plan, ways_to_shorten))) continue;
      const next = remedy === "simplify" && plainer(state, plainness);
      if (!next) throw model_error(model, error);
      plainness = next;
      refusal = error;
      continue;
    }

    const record = reply_record(run, plan, whole, started_at);
    const records: SessionRecord[] = [record];
    const first = record.message.content.find((part) => part.type === "tool_call");
    const offered = first && offered_in(plan).map((tool) => tool.name);
    const is_foreign = (part: AssistantPart) => part.type === "tool_call" && !offered?.includes(part.name);
    if (record.message.content.some(is_foreign)) record.offered = offered;
    else if (first && toolset.starts_at_once(first.name)) record.started = first.call_id;
    if (state.format < FORMAT) records.unshift({ type: "format", format: FORMAT });
    if (plainness !== accepted) {
      records.unshift({ type: "plain", model: key_of(model), ...plainness });
      const outcome = "What it refused of earlier turns is now left out for this model.";
      run.host.logger.warn(`${model_error(model, refusal).message} ${outcome}`, { session_id });
    }
    return journal.commit(records);
  }
}

const key_of = (model: LanguageModel) => `${model.provider}/${model.modelId}`;

function streaming_reply({ journal, turn_id, host: { redactor } }: TurnRun): Reply {
  const emit = journal.delta_emitter(turn_id);
  if (!redactor.has_secrets) return new Reply(emit);
  const deltas = new StreamRedactor(redactor, emit);
  return new Reply(
    (type, text) => deltas.write(type, text),
    () => deltas.flush(),
  );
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
  if (text.trim()) {
    const reply = new Reply();
    reply.parts.push({ type: "text", text });
    reply.finish_reason = "stopped";
    await run.journal.commit([reply_record(run, plan, reply, started_at)]);
  }
  throw run.signal.reason;
}

function reply_record(run: TurnRun, { model }: StepPlan, reply: Reply, started_at: number): ReplyRecord {
  const { finish_reason = "stop", usage } = reply;
  const content = usable_parts(run, reply.parts, finish_reason);
  const name = { provider: model.provider, id: model.modelId };
  const { turn_id } = run;
  let masked: ReplyRecord["masked"];
  for (const part of content) {
    if (part.type !== "tool_call" || part.provider_executed) continue;
    const stored = run.host.redactor.mask_input(part.input);
    part.input = stored.input;
    if (stored.masked) masked = { ...masked, [part.call_id]: stored.masked };
  }
  return {
    type: "reply",
    message: { role: "assistant", id: unique_id(), turn_id, at: started_at, content, model: name, usage },
    finish_reason,
    model_ms: Date.now() - started_at,
    started: undefined,
    masked,
  };
}

function usable_parts({ journal, host }: TurnRun, parts: AssistantPart[], finish_reason: string): AssistantPart[] {
  const cut_short = finish_reason === "length" || finish_reason === "content-filter";
  const ids: string[] = [];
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
    if (!part.call_id || journal.state.call_ids.has(part.call_id) || ids.includes(part.call_id)) {
      part.call_id = `call_${crypto.randomUUID().replaceAll("-", "")}`;
    }
    ids.push(part.call_id);
    part.malformed &&= host.redactor.text(part.malformed);
    return true;
  });
}
