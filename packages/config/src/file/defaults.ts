// The user's own defaults, and how a project's config goes over them.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { LocalStorage } from "@downcity/workspace";
import { is_object } from "@downcity/workspace/checks";
import { is_path } from "../code/locate.ts";
import { type Entry, type PluginEntry, type Settings, validate_defaults } from "./schema.ts";
import { type ConfigSource, parse_data, read_source } from "./source.ts";

type AgentSettings = Settings["agents"][string];

export interface Defaults {
  path: string;
  /** Undefined if there is no such file. */
  source: ConfigSource | undefined;
  /** As if the file were a config with one agent, `main`. */
  settings: Settings;
  /** The text of the user's AGENTS.md. */
  instruction: string;
}

/** The file of the user's defaults, which need not exist. */
export const defaults_path = () => join(new LocalStorage().local_root, "config.yaml");

export function read_defaults(max_bytes?: number): Defaults {
  const read = (file: string) => (existsSync(file) ? read_source(file, max_bytes) : undefined);
  const path = defaults_path();
  const source = read(path);
  const has_keys = source && /^\s*[^\s#]/m.test(source.text);
  const settings = validate_defaults(path, has_keys ? parse_data(source) : {});
  const instruction = read(join(path, "../AGENTS.md"))?.text.replace(/\r\n?/g, "\n").trim() ?? "";
  return { path, source, settings: with_origin(settings, path), instruction };
}

/** Notes in each entry that its name starts from the file at `path`. */
function with_origin(settings: Settings, path: string): Settings {
  const note = (entry: Entry | undefined, key: string) => entry && Object.assign(entry, { origin: { path, key } });
  note(settings.sandbox, "sandbox");
  note(settings.storage, "storage");
  for (const { model, models, plugins } of Object.values(settings.agents)) {
    note(model, "model");
    for (const [name, entry] of Object.entries(models)) note(entry, `models.${name}`);
    for (const [index, entry] of plugins.entries()) note(entry, `plugins[${index}]`);
  }
  return settings;
}

/** A project's config goes over the user's defaults, and those go over the built-in config. */
export function with_defaults(config: Settings, defaults: Defaults, winner: "config" | "defaults"): Settings {
  const over: Over = (own, user) => (winner === "config" ? merged(user, own) : merged(own, user));
  const { agents, ...shared } = defaults.settings;
  const user = agents.main as AgentSettings;
  const agent_with = (own: AgentSettings): AgentSettings => ({
    ...over(own, user),
    instruction: [user.instruction, defaults.instruction, own.instruction].filter(Boolean).join("\n\n") || undefined,
    plugins: joined(own.plugins, user.plugins, over),
  });
  const entries = Object.entries(config.agents).map(([id, own]) => [id, agent_with(own)]);
  return { ...over<object>(config, shared), agents: Object.fromEntries(entries) } as Settings;
}

type Over = <Value>(own: Value, user: Value) => Value;

/** Both lists. A package that both name is loaded once, with the options of both. */
function joined(own: PluginEntry[], user: PluginEntry[], over: Over): PluginEntry[] {
  const twin_in = (list: PluginEntry[], { use, as }: PluginEntry) =>
    typeof use === "string" && !is_path(use) ? list.find((other) => other.use === use && other.as === as) : undefined;
  const shared = own.map((entry) => {
    const twin = twin_in(user, entry);
    const isolate = over(entry.isolate, twin?.isolate);
    return twin ? { ...over(entry, twin), isolate, options: over(entry.options, twin.options) } : entry;
  });
  return [...shared, ...user.filter((entry) => !twin_in(own, entry))];
}

/** Tables are merged key by key. Anything else is replaced whole, as are a module's entry and a secret's name. */
function merged<Value>(lower: Value, upper: Value, depth = 0): Value {
  if (upper === undefined) return lower;
  // YAML aliases can make a table hold itself.
  if (!is_table(lower) || !is_table(upper) || depth > MAX_DEPTH) return upper;
  const keys = Object.keys({ ...lower, ...upper });
  return Object.fromEntries(keys.map((key) => [key, merged(lower[key], upper[key], depth + 1)])) as Value;
}

const MAX_DEPTH = 6;

function is_table(value: unknown): value is Record<string, unknown> {
  if (!is_object(value) || ![Object.prototype, null].includes(Object.getPrototypeOf(value))) return false;
  return !("use" in value) && typeof value.env !== "string";
}
