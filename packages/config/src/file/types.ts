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

/**
 * A package's name or a path that starts with a dot, the thing itself, or either with options. The module's default
 * export is the thing, or a function or class that makes it from `options`. Any value in `options` may be an `EnvReference`.
 */
type Use<Thing, More = unknown> =
  string | Thing | ({ use: string | Thing | ((options: never) => Thing); options?: Record<string, unknown> } & More);

interface PluginUse {
  /** Renames the plugin, and so its tools and commands. */
  as?: string;
  /**
   * Runs the plugin in an isolate, with only what `allow` grants. `true` grants nothing. It needs
   * `@downcity/sandbox-vm`, which comes with the command.
   */
  isolate?: boolean | { allow?: readonly string[]; [limit: string]: unknown };
}

/** An entry under `agents`: the options of `Agent`, with names in place of objects. */
export interface AgentConfig extends Omit<AgentOptions, "id" | "model" | "models" | "plugins"> {
  /** `<provider>/<model id>`, or a module whose default export is a model. `options` are the provider's, in snake_case. */
  model?: Use<LanguageModel>;
  /**
   * Further models, by the names with which sessions and plugins choose them. A session stores only the name. Any
   * `<provider>/<model id>` is a name too, if the provider is built in or the config names it. Any other name fails with
   * `MODEL_NOT_FOUND`, so a name never loads a file or another package.
   */
  models?: Record<string, Use<LanguageModel>>;
  /** In the order in which their hooks run. A preset's plugins take its place in the list. */
  plugins?: readonly (Use<Plugin, PluginUse> | Use<Preset>)[];
  /** `false` turns undo off, and an object holds its options. By default as at the top of the config. */
  undo?: boolean | Record<string, unknown>;
}

/** An entry under `groups`: the options of `Group`, with names in place of objects. */
export interface GroupConfig
  extends Omit<GroupOptions, "id" | "members" | "model" | "dispatch_strategy" | "storage" | "project"> {
  /** Ids under `agents`. */
  members: readonly string[];
  /**
   * A decision model, such as `typesafe-ai/jev-latest`. With `text_decision: true`, a text model stands in for one.
   * `federation/<model id>` goes through an `Embassy`: it needs `@downcity/federation`, and the options `federation_url`
   * and `user_token`.
   */
  model?: Use<GroupModel> | { use: string | LanguageModel; options?: Record<string, unknown>; text_decision: true };
  /** Code that chooses who answers. A Group needs this or a `model`. */
  dispatch_strategy?: Use<DispatchStrategy>;
}

/**
 * The keys of `downcity.config.yaml`. The name may also end in `yml`, `json`, `js`, `mjs`, `ts` or `mts`. The file is
 * UTF-8, and a folder may have only one.
 */
export interface Config {
  /** `local`, `vm`, `docker:<image>` or a sandbox's package. Left out, Agents cannot run commands. */
  sandbox?: Use<Sandbox>;
  /** The Shell's limits: `timeout_ms`, `max_output_bytes`, `max_input_bytes` and `max_sessions`. */
  shell?: Omit<ShellOptions, "sandbox" | "on_progress">;
  /** `local`, `memory` or a provider's package. The default is `local`, in `DOWNCITY_HOME` or else `~/.downcity`. */
  storage?: Use<WorkspaceStorageProvider>;
  /**
   * `false` ignores the project's `.mcp.json`. That file lies beside the config, or at the top of a project with none.
   * Its servers may be under `mcpServers`, under `servers` or at the top, and comments and trailing commas are allowed.
   *
   * In any text, `${NAME}` and `${env:NAME}` stand for a secret, and `${NAME:-default}` has a default for one that is unset
   * or empty. `${workspaceFolder}`, `${CLAUDE_PROJECT_DIR}` and `${PWD}` are the Workspace's folder, where relative paths
   * start too. If the config is a script, variables come from the `.env` beside it, whatever `env_file` says.
   *
   * An Agent's own `mcpServers` override those of the same name. To give one Agent none of the file's servers, give it
   * the MCP plugin with `imported: {}`.
   */
  mcp_json?: boolean;
  /** `false`, or the options of undo, for the Agents that have no `undo` of their own. On by default. */
  undo?: AgentConfig["undo"];
  /** The project's folder, its variables and the built-in tools. */
  workspace?: WorkspaceConfig;
  /** By id. At least one is required. */
  agents: Record<string, AgentConfig>;
  /** By id. */
  groups?: Record<string, GroupConfig>;
}

/** The keys under `workspace`. */
interface WorkspaceConfig {
  /** The project's folder. By default it is the config's folder, unless that is or holds your home folder. */
  path?: string;
  /** Names the project in storage. By default it is made from the path on first use, and kept when the project moves. */
  id?: string;
  /** Variables for commands. They override those of `.env`. */
  env?: Record<string, string | EnvReference>;
  /** Another file than `.env`. With `false`, commands get none of its variables, but secrets are still looked up there. */
  env_file?: string | boolean;
  /** The built-in tools to offer, such as `[read, grep]`. By default, all. */
  tools?: WorkspaceOptions["tools"];
  /** The file tools' limits, such as `max_file_bytes`. */
  limits?: Partial<WorkspaceLimits>;
}

/** Types the default export of `downcity.config.ts`. */
export function define_config(config: Config): Config {
  return config;
}
