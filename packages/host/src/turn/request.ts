import {
  ask_for_json,
  check_model_settings,
  first_whole,
  type HistoryFallback,
  type LanguageModel,
  type ModelRequest,
  mark_breakpoints,
  name_of,
  request_settings,
  search_specs,
  without_deferred,
} from "@downcity/model";
import { is_text_list, type Message, type StepPatch, type StepRequest } from "@downcity/plugin-api";
import { abortable, deep_freeze } from "@downcity/support";
import { invalid_option } from "@downcity/workspace/checks";
import type { ToolSpec } from "../tools/compose.ts";
import type { Snapshot } from "../tools/context.ts";
import { loaded_by } from "./attachments.ts";
import { contexts_of, type Run, type StepPlan, type TurnRun } from "./context.ts";
import { READ_RESULT_SPEC } from "./long-results.ts";

/** The Agent's instruction, tools and settings, as the `instruction` and `before_step` hooks change them. */
export async function plan_step(run: TurnRun, snapshot: Snapshot, step: number): Promise<StepPlan> {
  const { host, journal, link, signal } = run;
  const { hooks, specs: tools, plugins } = snapshot.toolset;
  const texts = [host.settings.instruction, journal.state.header?.instruction].filter((text) => text?.trim());
  const plan: StepPlan = {
    model: await abortable(link.model(), signal),
    step,
    instruction: texts.join("\n\n"),
    tools,
    settings: host.settings.model_settings,
    reminders: [],
  };
  for (const { header, last_turn } of link.family.lineage) {
    narrow_tools(plan, header?.tools);
    if (header !== journal.state.header) narrow_tools(plan, last_turn?.reply?.offered);
  }
  if (plugins.length === 0) return plan;
  const contexts = contexts_of(run, snapshot);
  const ask_plugins = async () => {
    await hooks.call("instruction", async (instruction, plugin) => {
      const text = await instruction(contexts.of(plugin));
      if (text?.trim()) texts.push(text);
    });
    plan.instruction = texts.join("\n\n");
    let request: StepRequest | undefined;
    await hooks.call("before_step", async (before_step, plugin) => {
      request ??= await view_of(run, plan);
      const patch = await before_step(request, contexts.of(plugin));
      if (!patch) return;
      request = undefined;
      apply_patch(plan, patch);
      if (patch.model) plan.model = await host.models.find(patch.model);
    });
  };
  await abortable(ask_plugins(), signal);
  // Plugins put project files into the instruction, and those can hold a secret.
  plan.instruction = host.redactor.text(plan.instruction);
  return plan;
}

async function view_of(run: TurnRun, plan: StepPlan): Promise<StepRequest> {
  const {
    journal: { state },
    turn_id,
  } = run;
  const from = state.compaction?.before ?? 0;
  const stored = state.messages.slice(from);
  const loaded = state.has_blobs ? await loaded_by(run).messages.load(stored) : stored;
  let messages: readonly Message[] | undefined;
  return Object.freeze({
    turn_id,
    step: plan.step,
    model: Object.freeze(name_of(plan.model)),
    instruction: plan.instruction,
    tools: Object.freeze(plan.tools.map((tool) => tool.name)),
    model_settings: deep_freeze(plan.settings ? structuredClone(plan.settings) : {}),
    cleared: first_whole(state) - from,
    // Only a hook that looks at the history pays for freezing it.
    get messages() {
      messages ??= deep_freeze(loaded);
      return messages;
    },
  });
}

function apply_patch(plan: StepPlan, patch: StepPatch): void {
  const { instruction, reminder, tools, model_settings } = patch;
  if (tools !== undefined && !is_text_list(tools)) throw invalid_option("tools", "a list of names", tools);
  if (instruction !== undefined) plan.instruction = instruction.trim() && instruction;
  if (reminder?.trim()) plan.reminders.push(reminder);
  narrow_tools(plan, tools);
  if (model_settings) {
    check_model_settings(model_settings);
    plan.settings = { ...plan.settings, ...model_settings };
  }
}

function narrow_tools(plan: StepPlan, names: readonly string[] | undefined): void {
  if (!names) return;
  const wanted = new Set(names);
  plan.is_narrowed ||= plan.tools.some((tool) => !wanted.has(tool.name));
  plan.tools = plan.tools.filter((tool) => wanted.has(tool.name));
}

export function offered_in({ tools, lacks_images }: StepPlan): ToolSpec[] {
  return tools.length > 0 || lacks_images ? [...tools, ...search_specs(tools), READ_RESULT_SPEC] : [];
}

export async function build_request(run: Run, plan: StepPlan, model: LanguageModel, fallback: HistoryFallback) {
  const { state, id } = run.journal;
  const prompt = run.history.build(state, model, plan.instruction, fallback);
  mark_breakpoints(prompt, model, run.history.cache_points(state));
  if (plan.reminders.length > 0) {
    const content = plan.reminders.map((text) => ({ type: "text" as const, text: run.host.redactor.text(text) }));
    prompt.push({ role: "user", content });
  }
  const request = request_settings(model, id, plan.settings) as ModelRequest;
  const fitted = run.history.has_attachments
    ? await loaded_by(run).attachments.fit(prompt, model, run.signal)
    : { prompt, left_out: 0 };
  request.prompt = fitted.prompt;
  plan.lacks_images = fitted.left_out > 0;
  if (plan.tools.length > 0 || plan.lacks_images) request.tools = without_deferred(offered_in(plan));
  if (state.turn?.output) ask_for_json(request, model, state.turn.output);
  return request;
}
