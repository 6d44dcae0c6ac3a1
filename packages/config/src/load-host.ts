import { ConfigFile } from "./config-file.ts";
import { at_entry } from "./file/errors.ts";
import type { Entry, Settings } from "./file/schema.ts";
import { Host, pick } from "./host.ts";
import type { LoadHostOptions } from "./load-options.ts";
import { ProjectServers } from "./mcp-json/servers.ts";
import { make_agent } from "./parts/agents.ts";
import { parse_model_name } from "./parts/providers.ts";
import { env_file_path, Secrets } from "./parts/secrets.ts";
import { identify_project, make_shell, make_storage, workspace_maker, workspace_path } from "./parts/workspaces.ts";
import { reloader } from "./reload.ts";

/** Loads the nearest config. It checks trust only when given `on_trust`. */
export async function load_host(options: LoadHostOptions = {}): Promise<Host> {
  const file = new ConfigFile(options);
  const trusted = await file.review();
  const loader = file.open_loader(trusted);
  let storage: Host["storage"] | undefined;
  let secrets: Secrets | undefined;
  try {
    const settings = await file.settings(trusted, loader);
    const at = <T>(key: string, build: () => T, entry?: Entry) => at_entry(file.path, key, entry, build);
    const original = await at("workspace.path", () => workspace_path(file.folder, settings));
    const secrets_file = env_file_path(original, settings);
    secrets = new Secrets(secrets_file);
    const root = (await options.work_in?.(original)) ?? original;
    await file.record_run(settings, loader, root);
    note_secrets(secrets, settings, options.model);
    const mcp_json = settings.mcp_json === false ? undefined : trusted.mcp_json;
    const mcp_servers = mcp_json && new ProjectServers(mcp_json, root, secrets, options);
    const parts = { config_path: file.path, root, host: file.host, loader, secrets, mcp_servers };

    const chosen = choose(settings, options);
    const loaded: Awaited<ReturnType<typeof make_agent>>[] = [];
    for (const [id, each] of chosen.agents)
      loaded.push(await make_agent(parts, id, { undo: settings.undo, ...each }, model_entries(settings), options));
    const shell = options.bare
      ? undefined
      : await at("sandbox", () => make_shell(parts, settings, options), settings.sandbox);
    storage = await at("storage", () => make_storage(parts, settings.storage), settings.storage);
    const opened = storage;
    const project = await at("storage", () => identify_project(settings, root, opened));
    const groups = [];
    for (const [id, each] of chosen.groups) {
      const { make_group } = await import("./parts/groups.ts");
      const members = each.members.flatMap((member) => loaded.find(({ agent }) => agent.id === member)?.agent ?? []);
      groups.push(await make_group(parts, id, each, { members, storage, project, on_log: options.on_log }));
    }
    // Workspaces come last, so that they protect all the code that has loaded.
    const env_file = typeof settings.workspace.env_file === "string" ? secrets_file : settings.workspace.env_file;
    const create_workspace = workspace_maker(parts, settings, { id: project.id, root, env_file, storage, shell });
    const reload = reloader(file, parts, loaded);
    const models = [...chosen.agents.map(([, each]) => each.model), ...model_entries(settings)];
    const own = { parts, storage, agents: loaded, groups, models, create_workspace, reload };
    return await at("workspace", () => new Host(own));
  } catch (error) {
    loader.close();
    await storage?.close?.();
    throw secrets?.redacted(error) ?? error;
  }
}

function choose(settings: Settings, { agent, group }: LoadHostOptions) {
  const [agents, groups] = [Object.entries(settings.agents), Object.entries(settings.groups)];
  const by_id = <T>(entries: [string, T][]) => new Map(entries.map((entry) => [entry[0], entry]));
  if (group !== undefined) {
    const chosen = pick("group", by_id(groups), group);
    return { agents: agents.filter(([id]) => chosen[1].members.includes(id)), groups: [chosen] };
  }
  if (agent === undefined) return { agents, groups };
  return { agents: [pick("agent", by_id(agents), agent === true ? undefined : agent)], groups: [] };
}

function model_entries({ agents, groups }: Settings): Entry[] {
  const named = Object.values(agents).flatMap(({ models }) => Object.values(models));
  return [...[...Object.values(agents), ...Object.values(groups)].flatMap(({ model }) => model ?? []), ...named];
}

/** Notes every secret that the config names, even for agents that are not loaded, since all share the `.env`. */
function note_secrets(secrets: Secrets, settings: Settings, override: string | undefined): void {
  const agents = Object.values(settings.agents);
  const groups = Object.values(settings.groups);
  const models = model_entries(settings);
  const entries = [...models, ...agents.flatMap(({ plugins }) => plugins), ...groups.map((it) => it.dispatch_strategy)];
  secrets.note([settings.sandbox, settings.storage, ...entries].map((entry) => entry?.options));
  secrets.note([settings.workspace.env, agents.map((agent) => agent.model_settings)]);
  for (const [index, { options }] of models.entries()) {
    const written_out = options?.api_key ?? options?.apiKey;
    if (typeof written_out === "string") secrets.note_name(`MODEL_${index}_API_KEY`, written_out);
  }
  for (const use of [override, ...models.map((model) => model.use)]) {
    const key_name = typeof use === "string" && /^[\w-]+\/./.test(use) && parse_model_name(use)?.key_name;
    if (key_name) secrets.note_name(key_name);
  }
}
