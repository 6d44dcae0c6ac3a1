import {
  AS_STORED,
  check_repeats,
  fallbacks_after,
  type HistoryFallback,
  type Keep,
  key_of,
  type LanguageModel,
  left_out_notice,
  model_error,
  NO_USAGE,
  name_of,
  type OnDelta,
  Reply,
  read_intent,
  remedy_for,
  sends_attachments,
} from "@downcity/model";
import { type AssistantPart, text_of } from "@downcity/plugin-api";
import { abortable, deep_freeze, next_tick, unique_id } from "@downcity/support";
import { compile_schema } from "@downcity/support/schema";
import { StreamRedactor } from "@downcity/support/secrets";
import { DowncityError } from "@downcity/workspace/protocol";
import { close_calls, deliveries, type Ending, is_suspended } from "../history/endings.ts";
import type { ReplyRecord, SessionRecord } from "../history/records.ts";
import type { TurnState } from "../history/state.ts";
import { call_with_hooks, read_answer } from "../model/call.ts";
import type { Snapshot } from "../tools/context.ts";
import { run_calls } from "./calls.ts";
import { compact, is_unnamed_overflow, make_room } from "./compaction.ts";
import { contexts_of, emit, run_error, type StepPlan, type TurnRun, tell_retries } from "./context.ts";
import { old_step_refusal } from "./format-1.ts";
import { type Input, read_prompt, review_prompt } from "./input.ts";
import { build_request, offered_in, plan_step } from "./request.ts";

/** A model and tools that never wait would otherwise keep timers, and so `stop()`, from ever running. */
const YIELD_EVERY_MS = 20;
const MAX_CORRECTIONS = 3;

/**
 * Takes the open turn to its end. All that it decides, it decides from the log, so the same loop carries on a turn that
 * another process began. A stop, a limit or a failure is thrown.
 */
export async function run_turn(run: TurnRun, turn: TurnState): Promise<Ending> {
  const { host, journal, commands, link, signal } = run;
  const { state } = journal;
  let yielded_at = Date.now();
  signal.throwIfAborted();
  host.warm_up();
  await link.family.load();
  await finish_cut_off_step(run);

  for (;;) {
    await link.family.report();
    const last = state.messages.at(-1);
    const ending = turn.reply && turn.reply.message === last ? await judge_answer(run, turn) : undefined;
    const stop = last?.role === "user" ? undefined : await after_step(run, turn, ending);
    await commands.taken_in(signal);
    const outcome = stop ?? (last === state.messages.at(-1) && deliveries(state, turn.id).length === 0 && ending);
    if (outcome) {
      run.closing = true;
      return outcome;
    }
    signal.throwIfAborted();
    check_limits(run);
    const is_models_move = turn.reply && deliveries(state, turn.id).length === 0;
    if (is_models_move) check_repeats(state.messages, host.snapshot().toolset.can_change);

    // The checkpoint: what has changed takes effect here, and the step runs on a frozen snapshot.
    await commands.drain(run);
    await make_room(run);
    using snapshot = await host.checkpoint(signal);
    const inputs = deliveries(state, turn.id);
    if (inputs.length > 0) await journal.commit(inputs);

    const plan = await plan_step(run, snapshot, turn.steps + 1);
    await journal.commit(await ask_model(run, snapshot, plan));
    await run_calls(run, snapshot);

    if (Date.now() - yielded_at < YIELD_EVERY_MS) continue;
    await next_tick();
    yielded_at = Date.now();
  }
}

/** If another process stopped in the middle of a step. No hook runs until the user has answered what it had asked. */
async function finish_cut_off_step(run: TurnRun): Promise<void> {
  const { host, journal, requests, signal } = run;
  const { state } = journal;
  const waits_itself = (call_id: string) =>
    state.calls.get(call_id)?.approval && !state.calls.values().some(({ started }) => started);
  const close_cut_off = () => state.cut_off_calls().length > 0 && journal.commit(close_calls(state));
  await close_cut_off();
  const asked = state.requests
    .pending()
    .filter(({ turn_id, request }) => turn_id === run.turn_id && !waits_itself(request.asked_by));
  await Promise.all(asked.map(({ request }) => requests.wait(request, signal)));
  await close_cut_off();
  if (state.calls.size === 0) return;
  using snapshot = await host.checkpoint(signal);
  await run_calls(run, snapshot, await old_step_refusal(run, snapshot));
}

/** Stores what the `after_step` hooks have the turn go on with, or returns the ending that one of them asks for. */
async function after_step(run: TurnRun, turn: TurnState, ending: Ending | undefined): Promise<Ending | undefined> {
  const { host, journal, turn_id, signal } = run;
  if (!turn.reply || ending?.stop_reason === "stopped" || !host.has_hook("after_step")) return undefined;
  using snapshot = await host.checkpoint(signal);
  const contexts = contexts_of(run, snapshot);
  const final = ending !== undefined && deliveries(journal.state, turn_id).length === 0;
  const step = deep_freeze({ message: turn.reply.message, usage: turn.usage, final });
  const inputs: Input[] = [];
  let error: DowncityError | undefined;
  const hooks = snapshot.toolset.hooks.call("after_step", async (hook, plugin) => {
    const result: { continue?: string; stop?: string } = (!error && (await hook(step, contexts.of(plugin)))) || {};
    if (result.stop !== undefined)
      error = new DowncityError("TURN_STOPPED", `Plugin "${plugin.name}" stopped the turn: ${result.stop}`);
    else if (result.continue !== undefined)
      inputs.push({ ...read_prompt({ query: result.continue }, host), plugin: plugin.name });
  });
  await abortable(hooks, signal);
  if (error) return { stop_reason: "stopped", error: host.redactor.error(error) };
  const records: SessionRecord[] = [];
  for (const { id, plugin, content: given } of inputs) {
    const content = await review_prompt(host, contexts, { id, plugin, content: given });
    const message = { role: "user" as const, id, turn_id, at: Date.now(), content, plugin };
    records.push({ type: "continue", message: await journal.blobs.store(message) });
  }
  if (records.length > 0) await journal.commit(records);
}

export function limit_reached(name: "steps" | "tokens" | "ms" | "US dollars", limit: number): DowncityError {
  return new DowncityError("LIMIT_REACHED", `The turn reached its limit of ${limit} ${name}. Prompt again to go on.`);
}

/** The limits of a turn hold for it and its children together. */
function check_limits({ host, link }: TurnRun): void {
  for (const { limits, steps, child_steps, usage } of link.family.lineage.flatMap(({ turn }) => turn ?? [])) {
    const max_steps = limits?.steps ?? host.settings.max_steps;
    if (steps + child_steps >= max_steps) throw limit_reached("steps", max_steps);
    if (limits?.tokens !== undefined && usage.total_tokens >= limits.tokens)
      throw limit_reached("tokens", limits.tokens);
    if (limits?.cost_usd !== undefined && (usage.cost_usd ?? 0) >= limits.cost_usd)
      throw limit_reached("US dollars", limits.cost_usd);
  }
}

/**
 * Gets the model's reply, as records to store. When the provider refuses the history, as too long or as malformed, the
 * history is shortened or simplified and sent again, so that no session becomes unusable.
 */
async function ask_model(run: TurnRun, snapshot: Snapshot, plan: StepPlan): Promise<SessionRecord[]> {
  const { host, journal, signal } = run;
  const { state } = journal;
  const ways_to_shorten: Keep[] = ["recent", "prompts", "unanswered"];
  /** What is left out now for each model that has refused the history, by its key. */
  const refusals = new Map<string, { fallback: HistoryFallback; untried: HistoryFallback[]; error: unknown }>();
  const stored_for = (model: LanguageModel) => state.fallbacks.get(key_of(model)) ?? AS_STORED;
  const fallback_for = (model: LanguageModel) => refusals.get(key_of(model))?.fallback ?? stored_for(model);
  let streaming: Reply | undefined;

  for (;;) {
    const started_at = Date.now();
    const call = tell_retries(run, {
      purpose: "step",
      model: plan.model,
      needs_content: !run.link.may_stay_silent,
      request: (model) => build_request(run, plan, model, fallback_for(model)),
      new_reply: () => (streaming = streaming_reply(run)),
    });
    const record_of = (reply: Parameters<typeof reply_record>[2]) =>
      reply_record(run, { ...plan, model: call.model }, reply, started_at);
    try {
      const reply = await call_with_hooks(host, contexts_of(run, snapshot), call);
      const record = await journal.blobs.store(record_of(reply));
      run.latest.plan = plan;
      const refusal = refusals.get(key_of(call.model));
      if (!refusal) return [record];
      const outcome = "What it refused of earlier turns is now left out for this model.";
      host.logger.warn(`${model_error(call.model, refusal.error).message} ${outcome}`, { session_id: journal.id });
      const markdown = left_out_notice(state, stored_for(call.model), refusal.fallback);
      const notice = { type: "show", id: unique_id(), place: "message", position: state.messages.length } as const;
      const plain = { type: "plain", model: key_of(call.model), ...refusal.fallback } as const;
      return markdown ? [plain, { ...notice, markdown }, record] : [plain, record];
    } catch (error) {
      // The user has read what came before a stop, so the model should know that it said it.
      const text =
        signal.aborted && !is_suspended(signal) && streaming?.finish_reason === undefined
          ? text_of(streaming?.parts ?? [])
          : "";
      if (text.trim())
        await journal.commit([
          record_of({ parts: [{ type: "text", text }], finish_reason: "stopped", usage: NO_USAGE }),
        ]);
      signal.throwIfAborted();
      const too_heavy = Object(error).statusCode === 413 && sends_attachments(state, fallback_for(call.model));
      const remedy = too_heavy ? "simplify" : remedy_for(error);
      if (remedy === "compact" && (await shorten(run, ways_to_shorten))) continue;
      const [fallback, ...untried] =
        refusals.get(key_of(call.model))?.untried ?? fallbacks_after(stored_for(call.model), state, call.model);
      if (remedy === "simplify" && fallback) {
        refusals.set(key_of(call.model), { fallback, untried, error });
        continue;
      }
      const is_long = remedy === "simplify" && (await is_unnamed_overflow(run, snapshot, plan, error));
      if (!is_long || !(await shorten(run, ways_to_shorten))) throw run_error(run, call, error);
      refusals.clear();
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

async function shorten(run: TurnRun, ways: Keep[]): Promise<boolean> {
  run.latest.plan = undefined;
  for (let keep = ways.shift(); keep; keep = ways.shift()) if (await compact(run, keep)) return true;
  return false;
}

function reply_record(
  run: TurnRun,
  plan: StepPlan,
  reply: Pick<Reply, "parts" | "usage" | "finish_reason">,
  at: number,
): ReplyRecord {
  const { finish_reason = "stop", usage } = reply;
  const content = usable_parts(run, reply.parts, finish_reason);
  const model = name_of(plan.model);
  const message = { role: "assistant" as const, id: unique_id(), turn_id: run.turn_id, at, content, model, usage };
  const record: ReplyRecord = { type: "reply", message, finish_reason, model_ms: Date.now() - at };
  const tools = offered_in(plan);
  const offered = tools.map((tool) => tool.name);
  if (plan.is_narrowed) record.offered = offered;
  for (const part of content) {
    if (part.type !== "tool_call" || part.provider_executed) continue;
    read_intent(part, tools);
    const { input, masked } = run.host.redactor.mask_input(part.input);
    part.input = input;
    if (masked) record.masked = { ...record.masked, [part.call_id]: masked };
    if (!offered.includes(part.name)) record.offered = offered;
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

  run.validate ??= (await compile_schema(output, "the prompt's output")).validate;
  const answer = await abortable(read_answer(text_of(reply?.message.content ?? []), run.validate), run.signal);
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
