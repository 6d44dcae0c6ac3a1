import type { Message, ModelSettings, StepPatch, StepRequest } from "@downcity/plugin-api";
import { abortable, deep_freeze } from "@downcity/support";
import { invalid_option, is_object } from "@downcity/workspace/checks";
import type { HistoryFallback } from "../history/records.ts";
import { extend } from "../hooks/hooks.ts";
import { mark_breakpoints } from "../model/caching.ts";
import {
  ask_for_json,
  check_model_settings,
  type LanguageModel,
  type ModelRequest,
  request_settings,
} from "../model/model.ts";
import type { ToolSpec } from "../tools/compose.ts";
import type { Snapshot } from "../tools/pipeline.ts";
import type { ToolsetPlugin } from "../tools/toolset.ts";
import type { TurnRun } from "./context.ts";
import { READ_RESULT_SPEC } from "./long-results.ts";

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

/** The Agent's instruction, tools and settings, as the `instruction` and `before_step` hooks change them. */
export async function plan_step(
  run: TurnRun,
  { toolset, env }: Snapshot,
  model: LanguageModel,
  step: number,
): Promise<StepPlan> {
  const { host, journal, turn_id, signal } = run;
  const { hooks, specs: tools } = toolset;
  const context_for = ({ context }: ToolsetPlugin) => extend(context, { env, session_id: journal.id, turn_id });
  const texts = [host.settings.instruction, journal.state.header?.instruction].filter((text) => text?.trim());
  const plan: StepPlan = {
    model,
    step,
    instruction: texts.join("\n\n"),
    tools,
    settings: host.settings.model_settings,
    reminders: [],
  };
  if (toolset.plugins.length === 0) return plan;
  const ask_plugins = async () => {
    await hooks.call("instruction", async (instruction, plugin) => {
      const text = await instruction(context_for(plugin));
      if (text?.trim()) texts.push(text);
    });
    plan.instruction = texts.join("\n\n");
    await hooks.call("before_step", async (before_step, plugin) => {
      const patch = await before_step(view_of(run, plan), context_for(plugin));
      if (patch) apply_patch(plan, patch);
    });
  };
  await abortable(ask_plugins(), signal);
  // Plugins put project files into the instruction, and those can hold a secret.
  plan.instruction = host.redactor.text(plan.instruction);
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
  if (!is_object(patch as unknown)) throw invalid_option("patch", "an object", patch);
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

export function build_request(run: TurnRun, plan: StepPlan, fallback: HistoryFallback): ModelRequest {
  const { model } = plan;
  const { state, id } = run.journal;
  const prompt = run.history.build(state, model, plan.instruction, fallback);
  mark_breakpoints(prompt, model);
  if (plan.reminders.length > 0) {
    const content = plan.reminders.map((text) => ({ type: "text" as const, text: run.host.redactor.text(text) }));
    prompt.push({ role: "user", content });
  }
  const request = request_settings(model, id, plan.settings) as ModelRequest;
  request.prompt = prompt;
  if (plan.tools.length > 0) request.tools = offered_in(plan);
  if (state.turn?.output) ask_for_json(request, model, state.turn.output);
  return request;
}
