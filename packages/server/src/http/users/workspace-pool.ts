import { controls_of } from "@downcity/group";
import { type Agent, host_of } from "@downcity/host";
import { in_background } from "@downcity/support";
import { DowncityError, type WorkspaceLike } from "@downcity/workspace/protocol";
import type { Settings } from "../options.ts";

interface Entry {
  readonly id: string;
  /** For each served Agent or Group: the first instance that its function gave, and who has since been given a like one. */
  readonly made: Map<object, { workspace: WorkspaceLike; users: Set<string> }>;
  /** The Agents that enter the Workspace only for requests, and so leave it again. The program entered any others. */
  readonly agents: readonly Agent[];
  holds: number;
  idle_since: number;
}

const LONGEST_SWEEP_MS = 5000;
/** An Agent may be behind several handlers. This tells the instances that any of them made from the program's own. */
const made_for_users = new WeakSet<WorkspaceLike>();
/** The pools of all open handlers. An Agent leaves a Workspace when the last of them has done with it. */
const pools = new Set<WorkspacePool>();

/** The Workspaces that `workspaces` functions have made, by id. Agents leave those that nobody uses. */
export class WorkspacePool {
  readonly #settings: Settings;
  readonly #entries = new Map<string, Entry>();
  /** No request holds these. The one that was released first comes first. */
  readonly #idle = new Set<Entry>();
  /** No request holds these either, but they were found to have work or jobs. */
  readonly #busy = new Set<Entry>();

  constructor(settings: Settings, closed: AbortSignal) {
    this.#settings = settings;
    const timer = in_background(setInterval(() => this.#sweep(), Math.min(settings.idle_ms, LONGEST_SWEEP_MS)));
    pools.add(this);
    closed.addEventListener("abort", () => {
      clearInterval(timer);
      pools.delete(this);
    });
  }

  get ids(): string[] {
    return [...this.#entries.keys()];
  }

  /** The instance to use for `given`, which may be a new one at each request. It is held until `release`. */
  use(served: { readonly agent?: Agent }, given: WorkspaceLike, user: string): WorkspaceLike {
    const entry = this.#entries.get(given.id) ?? this.#add(given.id);
    const made = entry.made.get(served) ?? { workspace: given, users: new Set([user]) };
    entry.made.set(served, made);
    if (!(served.agent && host_of(served.agent).held(given.id))) made_for_users.add(made.workspace);
    if (made.workspace !== given && !(made.users.has(user) && made.workspace.path === given.path)) {
      check_alike(made.workspace, given);
      made.users.add(user);
    }
    this.#hold(entry);
    // A Group's member is in a sibling, and the program may have entered an instance of its own.
    const held = served.agent && host_of(served.agent).held(given.id);
    return held?.path === given.path ? held : made.workspace;
  }

  /** Holds Workspaces that are held already, until the returned function is called. */
  hold(ids: readonly string[]): () => void {
    const entries = ids.flatMap((id) => this.#entries.get(id) ?? []);
    for (const entry of entries) this.#hold(entry);
    return () => {
      for (const { id } of entries.splice(0)) this.release(id);
    };
  }

  release(id: string): void {
    const entry = this.#entries.get(id) as Entry;
    if (--entry.holds > 0) return;
    entry.idle_since = Date.now();
    this.#idle.add(entry);
    for (const oldest of this.#idle) {
      if (this.#idle.size <= this.#settings.max_idle_workspaces) break;
      this.#leave_unless_busy(oldest);
    }
  }

  #add(id: string): Entry {
    const { agents, groups = [] } = this.#settings;
    const all = new Set([...agents.map(({ agent }) => agent), ...groups.flatMap(({ group }) => group.members)]);
    const temporary = [...all].filter((agent) => {
      const held = host_of(agent).held(id);
      return !held || made_for_users.has(held) || WorkspacePool.#any_has(agent, id);
    });
    const entry = { id, made: new Map(), agents: temporary, holds: 0, idle_since: 0 };
    this.#entries.set(id, entry);
    return entry;
  }

  static #any_has(agent: Agent, id: string): boolean {
    return pools.values().some((pool) => pool.#entries.get(id)?.agents.includes(agent));
  }

  #hold(entry: Entry): void {
    entry.holds++;
    this.#idle.delete(entry);
    this.#busy.delete(entry);
  }

  #sweep(): void {
    const since = Date.now() - this.#settings.idle_ms;
    for (const entry of [...this.#busy, ...this.#idle]) if (entry.idle_since <= since) this.#leave_unless_busy(entry);
  }

  #leave_unless_busy(entry: Entry): void {
    const { id, agents } = entry;
    const { groups = [], on_error } = this.#settings;
    this.#idle.delete(entry);
    if (agents.some((agent) => host_of(agent).is_busy(id))) return void this.#busy.add(entry);
    this.#busy.delete(entry);
    this.#entries.delete(id);
    for (const { group } of groups) controls_of(group).forget(id);
    for (const agent of agents) {
      const held = host_of(agent).held(id);
      if (held && !WorkspacePool.#any_has(agent, id)) agent.leave(held).catch(on_error);
    }
  }
}

/** Users whose Workspaces have one id share the first instance, so that must hold nothing which is one user's alone. */
function check_alike(first: WorkspaceLike, other: WorkspaceLike): void {
  const storage_of = ({ storage }: WorkspaceLike) => storage?.local_root ?? storage;
  const settings_of = (each: WorkspaceLike) => JSON.stringify([each.path, each.get_env()]);
  // The first may also know a key that has been replaced since.
  const masks_all = new Set(first.get_secrets?.()).isSupersetOf(new Set(other.get_secrets?.()));
  if (storage_of(first) === storage_of(other) && settings_of(first) === settings_of(other) && masks_all) return;
  const message = `The server made two Workspaces with the id "${other.id}", which differ in folder, storage or environment.`;
  const remedy =
    "Its `workspaces` function must give each its own id, or `env_file: false` if only `.env` has changed.";
  throw new DowncityError("WORKSPACE_ID_CONFLICT", `${message} ${remedy}`);
}
