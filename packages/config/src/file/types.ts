import type { DispatchStrategy, GroupModel, GroupOptions } from "@downcity/group";
import type { AgentOptions } from "@downcity/host";
import type { LanguageModel } from "@downcity/model";
import type { Plugin, Preset } from "@downcity/plugin-api";
import type { ShellOptions, WorkspaceLimits, WorkspaceOptions } from "@downcity/workspace";
import type { Sandbox, WorkspaceStorageProvider } from "@downcity/workspace/protocol";

/** A secret, taken from the host's environment, else from the project's `.env`. */
export interface EnvReference {
  env: string;
}

/** A name or path, the thing itself, or either with options. Any value in `options` may be an `EnvReference`. */
type Use<Thing, More = unknown> =
  string | Thing | ({ use: string | Thing | ((options: never) => Thing); options?: Record<string, unknown> } & More);

interface PluginUse {
  /** Renames the plugin, and so its tools and commands. */
  as?: string;
  /** Runs the plugin in an isolate, with only what `allow` grants. */
  isolate?: boolean | { allow?: readonly string[]; [limit: string]: unknown };
}

export interface AgentConfig extends Omit<AgentOptions, "id" | "model" | "models" | "plugins"> {
  /** `<provider>/<model id>`. */
  model?: Use<LanguageModel>;
  /** Further models, by the names with which sessions and plugins choose them. */
  models?: Record<string, Use<LanguageModel>>;
  plugins?: readonly (Use<Plugin, PluginUse> | Use<Preset>)[];
  /** `false` turns undo off, and an object holds its options. By default as at the top of the config. */
  undo?: boolean | Record<string, unknown>;
}

export interface GroupConfig
  extends Omit<GroupOptions, "id" | "members" | "model" | "dispatch_strategy" | "storage" | "project"> {
  /** Ids under `agents`. */
  members: readonly string[];
  /** A decision model, as `<provider>/<model id>`. With `text_decision`, a text model stands in for one. */
  model?: Use<GroupModel> | { use: string | LanguageModel; options?: Record<string, unknown>; text_decision: true };
  dispatch_strategy?: Use<DispatchStrategy>;
}

export interface Config {
  /** Left out, agents have no shell. */
  sandbox?: Use<Sandbox>;
  shell?: Omit<ShellOptions, "sandbox" | "on_progress">;
  /** `local` (the default), `memory`, or a provider's package. */
  storage?: Use<WorkspaceStorageProvider>;
  /** With `false`, the project's `.mcp.json` is not used. */
  mcp_json?: boolean;
  /** For the agents that do not say. On by default. */
  undo?: AgentConfig["undo"];
  workspace?: {
    path?: string;
    id?: string;
    env?: Record<string, string | EnvReference>;
    env_file?: string | boolean;
    tools?: WorkspaceOptions["tools"];
    limits?: Partial<WorkspaceLimits>;
  };
  agents: Record<string, AgentConfig>;
  groups?: Record<string, GroupConfig>;
}

/** Types the default export of `downcity.config.ts`. */
export function define_config(config: Config): Config {
  return config;
}
