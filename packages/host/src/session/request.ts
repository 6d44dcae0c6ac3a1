import type { LanguageModelV4Message } from "@ai-sdk/provider";
import type { Message, ModelSettings, StepPatch, StepRequest } from "@downcity/plugin-api";
import type { Awaitable } from "@downcity/workspace/protocol";
import { with_breakpoints } from "../model/caching.ts";
import {
  ask_for_json,
  check_model_settings,
  type LanguageModel,
  type ModelRequest,
  request_settings,
} from "../model/model.ts";
import { abortable } from "../support/async.ts";
import { deep_freeze } from "../support/freeze.ts";
import { invalid_option, refuse_unknown } from "../support/options.ts";
import type { Snapshot } from "../tools/call.ts";
import type { ToolSpec } from "../tools/compose.ts";
import { READ_RESULT_SPEC } from "./long-results.ts";
import type { Plainness } from "./records.ts";
import type { TurnRun } from "./run.ts";

/** All of a model request but the history. */
export interface StepPlan {
  readonly model: LanguageModel;
  instruction: string;
  /** From 1 in each turn. */
  readonly step: number;
  /** The only tools that the model is offered, and may call. */
  tools: readonly ToolSpec[];
  settings: ModelSettings | undefined;
  reminders: string[];
}

export function plan_step(run: TurnRun, snapshot: Snapshot, model: LanguageModel, step: number): Awaitable<StepPlan> {
  const { instruction: general = "", model_settings: settings } = run.host.settings;
  const instruction = paragraphs(general, run.journal.state.header?.instruction ?? "");
  const { specs: tools, hooks } = snapshot.toolset;
  const plan: StepPlan = { model, step, instruction, tools, settings, reminders: [] };
  return hooks.instruction || hooks.before_step ? abortable(ask_plugins(run, snapshot, plan), run.signal) : plan;
}

function paragraphs(first: string, second: string): string {
  if (second.trim() === "") return first.trim() && first;
  return first.trim() === "" ? second : `${first}\n\n${second}`;
}

async function ask_plugins(run: TurnRun, { toolset, env }: Snapshot, plan: StepPlan): Promise<StepPlan> {
  const { instruction, before_step } = toolset.hooks;
  const scope = { session_id: run.journal.id, turn_id: run.turn_id, env };
  const texts: string[] = [];
  await instruction?.promise(texts, scope);
  plan.instruction = texts.reduce(paragraphs, plan.instruction);
  const apply = (patch: StepPatch) => {
    apply_patch(plan, patch);
    return view_of(run, plan);
  };
  await before_step?.promise(view_of(run, plan), scope, apply);
  // Plugins put project files into the instruction, and those can hold a secret.
  plan.instruction = run.host.redactor.text(plan.instruction);
  return plan;
}

function view_of({ journal: { state }, turn_id }: TurnRun, plan: StepPlan): StepRequest {
  const [from, to] = [state.compaction?.before ?? 0, state.messages.length];
  let messages: readonly Message[] | undefined;
  return Object.freeze({
    turn_id,
    step: plan.step,
    model: Object.freeze({ provider: plan.model.provider, id: plan.model.modelId }),
    instruction: plan.instruction,
    tools: Object.freeze(plan.tools.map((tool) => tool.name)),
    model_settings: deep_freeze(plan.settings ? structuredClone(plan.settings) : {}),
    // Only a hook that looks at the history pays for its length.
    get messages() {
      messages ??= deep_freeze(state.messages.slice(from, to));
      return messages;
    },
  });
}

function apply_patch(plan: StepPlan, patch: StepPatch): void {
  refuse_unknown("A patch", patch, ["instruction", "reminder", "tools", "model_settings"]);
  const { instruction, reminder, tools, model_settings } = patch;
  if (tools !== undefined && !Array.isArray(tools)) throw invalid_option("tools", "a list of names", tools);
  if (instruction !== undefined) plan.instruction = instruction.trim() && instruction;
  if (reminder?.trim()) plan.reminders.push(reminder);
  if (tools) {
    const wanted = new Set(tools);
    plan.tools = plan.tools.filter((tool) => wanted.has(tool.name));
  }
  if (model_settings) {
    check_model_settings(model_settings);
    plan.settings = { ...plan.settings, ...model_settings };
  }
}

export function offered_in({ tools }: StepPlan): ToolSpec[] {
  return tools.length > 0 ? [...tools, READ_RESULT_SPEC] : [];
}

export function build_request(run: TurnRun, plan: StepPlan, plainness: Plainness): ModelRequest {
  const { model } = plan;
  const { state, id } = run.journal;
  let prompt = with_breakpoints(run.prompt.build(state, model, plan.instruction, plainness), model);
  if (plan.reminders.length > 0) {
    const content = plan.reminders.map((text) => ({ type: "text" as const, text: run.host.redactor.text(text) }));
    prompt = [...prompt, { role: "user", content } satisfies LanguageModelV4Message];
  }
  const request = request_settings(model, id, plan.settings) as ModelRequest;
  request.prompt = prompt;
  if (plan.tools.length > 0) request.tools = offered_in(plan);
  if (state.turn?.output) ask_for_json(request, model, state.turn.output);
  return request;
}
