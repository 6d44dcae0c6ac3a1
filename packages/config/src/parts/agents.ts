import { Agent, type AgentOptions } from "@downcity/host";
import type { Approval } from "@downcity/plugin-api";
import { at_key } from "../file/errors.ts";
import type { Settings } from "../file/schema.ts";
import type { LoadHostOptions } from "../load-options.ts";
import type { Parts } from "./make.ts";
import { entry_for, language_model, prepare_model } from "./models.ts";
import { make_plugin } from "./plugins.ts";

type AgentSettings = Settings["agents"][string];

export async function make_agent(parts: Parts, id: string, settings: AgentSettings, options: LoadHostOptions) {
  const at = <T>(key: string, build: () => T) => at_key(parts.config_path, `agents.${id}${key}`, build);
  // A fault in a model that replaces the config's is not the config's.
  const at_model = async <T>(build: () => T) => (options.model ? build() : at(".model", build));
  const { model: configured, plugins: entries, model_settings, ...rest } = settings;

  const entry = options.model ? entry_for(options.model, [configured]) : configured;
  const model = entry && (await at_model(() => language_model(parts, entry)));
  const plugins = [];
  for (const [index, each] of options.bare ? [] : entries.entries()) {
    plugins.push(await at(`.plugins[${index}]`, () => make_plugin(parts, each)));
  }
  const { on_approval } = options;
  const agent_options = {
    on_approval: on_approval && ((approval: Approval) => on_approval(approval, id)),
    on_log: options.on_log,
    ...rest,
    run_jobs: options.run_jobs ?? rest.run_jobs,
    model_settings: await at(".model_settings", () => parts.secrets.fill(model_settings)),
    id,
    model,
    plugins,
  };
  return {
    agent: await at("", () => new Agent(agent_options as AgentOptions)),
    model_name: typeof entry?.use === "string" ? entry.use : model?.modelId,
    check_model: () => at_model(() => prepare_model(model)),
    plugin_names: plugins.map((plugin) => plugin.name),
  };
}
