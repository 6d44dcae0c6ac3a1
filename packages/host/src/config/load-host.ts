import { Agent } from "../agent/agent.ts";
import type { AgentOptions } from "../agent/options.ts";
import { ConfigFile, type ConfigOptions } from "./config-file.ts";
import { at_key } from "./file/faults.ts";
import type { Settings } from "./file/schema.ts";
import { Host, pick } from "./host.ts";
import type { Parts } from "./parts/make.ts";
import { language_model, prepare_model } from "./parts/models.ts";
import { make_plugin } from "./parts/plugins.ts";
import { parse_model_name } from "./parts/providers.ts";
import { Secrets } from "./parts/secrets.ts";
import { env_file_path, make_shell, make_storage, workspace_maker, workspace_path } from "./parts/workspaces.ts";
import { PluginReloader } from "./reload.ts";

/** The callbacks serve the agents to which the config gives none. */
export interface LoadHostOptions extends ConfigOptions, Pick<AgentOptions, "on_approval" | "on_log" | "run_jobs"> {
  /** Loads this agent alone. `true` means the first. */
  agent?: string | true;
  /** Loads this group and its members alone. */
  group?: string;
  /** Leaves out plugins and the sandbox, for a program that only reads and moves sessions. */
  bare?: boolean;
  /** Told of slow set-up, such as pulling an image. */
  on_progress?(message: string): void;
}

/** Loads the nearest config. It checks trust only when given `on_trust`. */
export async function load_host(options: LoadHostOptions = {}): Promise<Host> {
  const file = new ConfigFile(options);
  const reviewed = await file.review();
  const loader = file.open_loader(reviewed);
  let storage: Host["storage"] | undefined;
  let secrets: Secrets | undefined;
  try {
    const settings = await file.settings(reviewed, loader);
    const at = <T>(key: string, build: () => T) => at_key(file.path, key, build);
    const root = await at("workspace.path", () => workspace_path(file.path, settings));
    secrets = new Secrets(env_file_path(root, settings));
    note_secrets(secrets, settings, options.model);
    const parts = { config_path: file.path, host: file.host, loader, secrets };

    const chosen = choose(settings, options);
    const loaded = [];
    for (const id of chosen.agents) loaded.push(await make_agent(parts, id, settings, options));
    const shell = options.bare
      ? undefined
      : await at("sandbox", () => make_shell(parts, settings, options.sandbox, options.on_progress));
    storage = await at("storage", () => make_storage(parts, settings.storage));
    // Workspaces come last, so that they protect all the code that has loaded.
    const create_workspace = workspace_maker(parts, settings, { root, storage, shell });
    const agents = [];
    for (const each of loaded) agents.push({ ...each, workspace: await at("workspace", create_workspace) });
    return new Host({ parts, storage, agents, create_workspace, reloader: new PluginReloader(file, parts, loaded) });
  } catch (error) {
    loader.close();
    await storage?.close?.();
    throw secrets?.redacted(error) ?? error;
  }
}

function choose({ agents, groups }: Settings, { agent, group }: LoadHostOptions) {
  if (group !== undefined) {
    return { agents: [...new Set(pick("group", new Map(Object.entries(groups)), group).members)], groups: [group] };
  }
  if (agent === undefined) return { agents: Object.keys(agents), groups: Object.keys(groups) };
  const ids = new Map(Object.keys(agents).map((id) => [id, id]));
  return { agents: [pick("agent", ids, agent === true ? undefined : agent)], groups: [] };
}

/** Those of agents that are not loaded too: they share the `.env`. */
function note_secrets(secrets: Secrets, settings: Settings, override: string | undefined): void {
  const agents = Object.values(settings.agents);
  const groups = Object.values(settings.groups);
  const models = [...agents, ...groups].flatMap(({ model }) => model ?? []);
  const entries = [...models, ...agents.flatMap(({ plugins }) => plugins), ...groups.map((it) => it.dispatch_strategy)];
  secrets.note([settings.sandbox, settings.storage, ...entries].map((entry) => entry?.options));
  secrets.note([settings.workspace.env, agents.map((agent) => agent.model_settings)]);
  for (const [index, { options }] of models.entries()) {
    const written_out = options?.api_key ?? options?.apiKey;
    // A local server's stand-in, such as "ollama", is ordinary text.
    if (typeof written_out === "string" && written_out.length >= 16) secrets.found[`api_key ${index}`] = written_out;
  }
  for (const use of [override, ...models.map((model) => model.use)]) {
    const key_name = typeof use === "string" && /^[\w-]+\/./.test(use) && parse_model_name(use)?.key_name;
    if (key_name) secrets.note_key(key_name);
  }
}

async function make_agent(parts: Parts, id: string, settings: Settings, options: LoadHostOptions) {
  const at = <T>(key: string, build: () => T) => at_key(parts.config_path, `agents.${id}${key}`, build);
  const {
    model: configured,
    plugins: entries,
    model_settings,
    ...rest
  } = settings.agents[id] as Settings["agents"][string];
  const entry = options.model ? override_model(configured, options.model) : configured;
  const at_model = <T>(build: () => T) => (options.model ? build() : at(".model", build));
  const model = entry && (await at_model(() => language_model(parts, entry)));
  const plugins = [];
  for (const [index, each] of options.bare ? [] : entries.entries())
    plugins.push(await at(`.plugins[${index}]`, () => make_plugin(parts, each)));
  const agent_options = {
    on_approval: options.on_approval,
    on_log: options.on_log,
    ...(rest as Partial<AgentOptions>),
    run_jobs: options.run_jobs ?? rest.run_jobs,
    model_settings: (await at(".model_settings", () =>
      parts.secrets.fill(model_settings),
    )) as AgentOptions["model_settings"],
    id,
    model,
    plugins,
  };
  return {
    agent: await at("", () => new Agent(agent_options)),
    model_name: entry && (typeof entry.use === "string" ? entry.use : model?.modelId),
    check_model: async () => at_model(() => prepare_model(model)),
    plugin_names: agent_options.plugins.map((plugin) => plugin.name),
  };
}

/** Another model of the same provider keeps the config's options, so it goes to the same address with the same key. */
function override_model(configured: Settings["agents"][string]["model"], use: string) {
  const same = typeof configured?.use === "string" && configured.use.split("/")[0] === use.split("/")[0];
  return { use, options: same && parse_model_name(use) ? configured.options : undefined };
}
