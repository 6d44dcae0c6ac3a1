import type { Group, GroupModel } from "@downcity/group";
import { type Agent, host_of } from "@downcity/host";
import type { LanguageModel } from "@downcity/model";
import { finish_all, run_all } from "@downcity/support";
import type { Workspace } from "@downcity/workspace";
import { DowncityError, type WorkspaceStorageProvider } from "@downcity/workspace/protocol";
import { suggest } from "./file/errors.ts";
import type { Entry } from "./file/schema.ts";
import type { Parts } from "./parts/make.ts";
import { entry_for, language_model } from "./parts/models.ts";
import type { WorkspaceMaker } from "./parts/workspaces.ts";
import type { Reload } from "./reload.ts";
import type { OnTrust } from "./trust/trust.ts";

/** What a `Host` has for each Agent and Group. */
interface HostEntry {
  /** An instance of the project's Workspace, for this Agent or Group alone. */
  readonly workspace: Workspace;
  /** As the config names it. */
  readonly model_name: string | undefined;
  /** Throws now what the first prompt would, such as that the provider's key is missing. Calls no provider. */
  check_model(): Promise<void>;
}

export interface HostAgent extends HostEntry {
  readonly agent: Agent;
}

export interface HostGroup extends HostEntry {
  readonly group: Group;
  readonly model: GroupModel | undefined;
}

interface HostParts {
  parts: Parts;
  storage: WorkspaceStorageProvider;
  agents: Omit<HostAgent, "workspace">[];
  groups: Omit<HostGroup, "workspace">[];
  models: (Entry | undefined)[];
  create_workspace: WorkspaceMaker;
  reload: Reload;
}

/** Everything that a config describes, as `load_host` returns it. */
export class Host {
  /** With no config, this is the path of the user's defaults. */
  readonly config_path: string;
  /** The provider that everything is stored in. */
  readonly storage: WorkspaceStorageProvider;
  /** By id, in the config's order. */
  readonly agents: ReadonlyMap<string, HostAgent>;
  readonly groups: ReadonlyMap<string, HostGroup>;
  readonly #own: HostParts;
  #disposed: Promise<void> | undefined;

  /** @internal */
  constructor(own: HostParts) {
    this.#own = own;
    this.config_path = own.parts.config_path;
    this.storage = own.storage;
    this.agents = new Map(own.agents.map((entry) => [entry.agent.id, with_workspace(entry, own.create_workspace())]));
    this.groups = new Map(own.groups.map((entry) => [entry.group.id, { ...entry, workspace: own.create_workspace() }]));
  }

  /** The first, if no id is given. */
  agent(id?: string): HostAgent {
    return pick("agent", this.agents, id);
  }

  group(id: string): HostGroup {
    return pick("group", this.groups, id);
  }

  /** A new Workspace with the config's sandbox, storage and secrets. By default it is the project's. */
  create_workspace(place?: { id: string; path: string }): Workspace {
    return this.#own.create_workspace(place);
  }

  /** `<provider>/<model id>`, with the options that the config gives that provider, if any. */
  async resolve_model(name: string): Promise<LanguageModel> {
    return language_model(this.#own.parts, entry_for(name, this.#own.models));
  }

  /** As `resolve_model`, for a Group's decision model. */
  async resolve_decision_model(name: string): Promise<GroupModel> {
    const { decision_model } = await import("./parts/groups.ts");
    return decision_model(this.#own.parts, entry_for(name, this.#own.models));
  }

  /** The config and the local files that it loads. */
  local_files(): string[] {
    return [...this.#own.parts.loader.graph.files.keys()];
  }

  /**
   * Replaces the plugins whose files have changed, adds and removes those of a changed preset, and returns their names.
   * Changes are made one at a time, in an order that keeps `requires` met and names apart. If one fails, all are taken
   * back. A new order of plugins, or changes that work only together, need a restart.
   * `on_trust` is asked only about code that a tool or command could have written.
   */
  reload_plugins({ on_trust }: { on_trust?: OnTrust } = {}): Promise<string[]> {
    return this.#own.reload(on_trust).catch((error) => Promise.reject(this.#own.parts.secrets.redacted(error)));
  }

  /** Disposes the Groups and Agents, and then closes the storage provider. Safe to repeat. */
  dispose(): Promise<void> {
    this.#disposed ??= run_all([
      () => finish_all([...this.groups.values()].map(({ group }) => group.dispose())),
      () => finish_all([...this.agents.values()].map(({ agent }) => agent.dispose())),
      () => this.storage.close?.(),
      () => this.#own.parts.loader.close(),
    ]);
    return this.#disposed;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.dispose();
  }
}

function with_workspace({ agent, model_name, check_model }: Omit<HostAgent, "workspace">, own: Workspace): HostAgent {
  return {
    agent,
    model_name,
    check_model,
    // A Group may have had the Agent enter a sibling first, and an Agent holds one instance for each id.
    get workspace() {
      const held = host_of(agent).held(own.id);
      return held?.path === own.path ? (held as Workspace) : own;
    },
  };
}

export function pick<T>(kind: "agent" | "group", choices: ReadonlyMap<string, T>, id: string | undefined): T {
  const choice = id === undefined ? choices.values().next().value : choices.get(id);
  if (choice !== undefined) return choice;
  throw new DowncityError(
    "NOT_IN_CONFIG",
    `The config has no ${kind} \`${id}\`. ${suggest(id ?? "", [...choices.keys()])}`,
  );
}
