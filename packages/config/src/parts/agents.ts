import { Agent, type AgentOptions, host_of } from "@downcity/host";
import type { Approval, Question } from "@downcity/plugin-api";
import { at_entry } from "../file/errors.ts";
import type { Entry, Settings } from "../file/schema.ts";
import type { LoadHostOptions } from "../load-options.ts";
import type { Parts } from "./make.ts";
import { entry_for, language_model, model_finder, note_source, prepare_model } from "./models.ts";
import { type LoadedEntry, load_entry, plugins_in } from "./plugins.ts";
import { default_undo } from "./undo.ts";

type AgentSettings = Settings["agents"][string];

/** `all_models` are those of the whole config, whose providers' options serve this Agent too. */
export async function make_agent(
  parts: Parts,
  id: string,
  settings: AgentSettings,
  all_models: Entry[],
  options: LoadHostOptions,
) {
  const at = <T>(key: string, build: () => T, entry?: Entry) =>
    at_entry(parts.config_path, `agents.${id}${key}`, entry, build);
  // A fault in a model that replaces the config's is not the config's.
  const at_model = async <T>(build: () => T) => (options.model ? build() : at(".model", build, settings.model));
  const { model: configured, models: named, plugins: entries, model_settings, undo, ...rest } = settings;

  const own = [configured, ...Object.values(named)];
  const named_as = (name: string) => (Object.hasOwn(named, name) ? named[name] : undefined);
  const entry = options.model ? (named_as(options.model) ?? entry_for(options.model, own)) : configured;
  const model = entry && (await at_model(() => language_model(parts, entry)));
  if (entry && model) note_source(model, entry);
  const model_name = options.model ?? (typeof entry?.use === "string" ? entry.use : model?.modelId);
  const models = new Map(model && model_name ? [[model_name, model]] : []);
  for (const [name, each] of Object.entries(named)) {
    if (each !== entry) models.set(name, await at(`.models.${name}`, () => language_model(parts, each), each));
  }
  const loaded: LoadedEntry[] = [];
  for (const [index, each] of options.bare ? [] : entries.entries()) {
    loaded.push(await at(`.plugins[${index}]`, () => load_entry(parts, each), each));
  }
  if (parts.mcp_servers && !options.bare) {
    const plugins = await parts.mcp_servers.beside(plugins_in(loaded), parts);
    loaded.push({ use: undefined, plugins, kind: "plugin" as const, origin: undefined });
  }
  // It comes last, so that its snapshots take in what other plugins do after a call.
  if (!options.bare) loaded.push(...(await at(".undo", () => default_undo(parts, undo, loaded, !!options.on_trust))));
  const { on_approval, on_question } = options;
  const agent_options = {
    on_approval: on_approval && ((approval: Approval) => on_approval(approval, id)),
    on_question: on_question && ((question: Question) => on_question(question, id)),
    on_log: options.on_log,
    ...rest,
    run_jobs: options.run_jobs ?? rest.run_jobs,
    model_settings: await at(".model_settings", () => parts.secrets.fill(model_settings)),
    id,
    model,
    models: Object.fromEntries(models),
    plugins: plugins_in(loaded),
  };
  const agent = await at("", () => new Agent(agent_options as AgentOptions));
  host_of(agent).models.add(model_finder(parts, [entry, ...own, ...all_models]));
  return {
    agent,
    model_name,
    check_model: () => at_model(() => prepare_model(model)),
    loaded,
  };
}
