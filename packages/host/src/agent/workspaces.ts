import { JobStore } from "@downcity/records";
import { finish_all, ignore } from "@downcity/support";
import { invalid_option } from "@downcity/workspace/checks";
import { DowncityError, type WorkspaceLike } from "@downcity/workspace/protocol";
import type { ModelNames } from "../model/names.ts";
import { type AgentParts, AgentWorkspace, agent_folder } from "./agent-workspace.ts";
import type { AgentHost } from "./host.ts";

interface Entry {
  readonly state: AgentWorkspace;
  readonly entered: Promise<AgentWorkspace>;
  /** The instance that this one is a sibling of, if a Group made it. */
  readonly origin: WorkspaceLike | undefined;
  /** The program has since used `origin` with this Agent. The sibling serves in its place, and outlasts the Group. */
  adopted?: boolean;
  leaving?: Promise<void>;
}

/** Which Agent each Workspace instance belongs to. */
const holders = new WeakMap<WorkspaceLike, { agent_id: string }>();

/** The Workspaces that one Agent has entered, and the rule that an instance is entered once. */
export class Workspaces implements AgentHost {
  readonly #parts: AgentParts;
  readonly #signal: AbortSignal;
  readonly #entries = new Map<string, Entry>();

  /** `signal` aborts when the Agent is disposed. */
  constructor(parts: AgentParts, signal: AbortSignal) {
    this.#parts = parts;
    this.#signal = signal;
  }

  get models(): ModelNames {
    return this.#parts.models;
  }

  get runs_jobs(): boolean {
    return !this.#signal.aborted && this.#parts.settings.run_jobs !== false;
  }

  held(id: string): WorkspaceLike | undefined {
    const entry = this.#entries.get(id);
    return entry?.leaving ? undefined : entry?.state.workspace;
  }

  is_busy(id: string): boolean {
    return this.#entries.get(id)?.state.is_busy === true;
  }

  has_adopted(sibling: WorkspaceLike): boolean {
    return this.held(sibling.id) === sibling && this.#entries.get(sibling.id)?.adopted === true;
  }

  async has_jobs(workspace: WorkspaceLike): Promise<boolean> {
    const store =
      workspace.storage && new JobStore(agent_folder(this.#parts.settings.id, workspace, workspace.storage).scope());
    await store?.refresh();
    return Boolean(store?.jobs.size);
  }

  async enter(workspace: WorkspaceLike, origin?: WorkspaceLike): Promise<AgentWorkspace> {
    if (typeof workspace?.open !== "function") throw invalid_option("workspace", "a Workspace", workspace);
    this.#signal.throwIfAborted();
    const { id } = workspace;
    const agent_id = this.#parts.settings.id;
    const entry = this.#entries.get(id);
    if (entry?.leaving) return entry.leaving.catch(ignore).then(() => this.enter(workspace, origin));
    if (entry && is_in(entry, workspace)) return entry.entered;
    const holder = holders.get(workspace);
    if (holder) {
      const remedy = `Give Agent "${agent_id}" an instance of its own, such as workspace.sibling().`;
      throw new DowncityError(
        "WORKSPACE_ALREADY_ENTERED",
        `Agent "${holder.agent_id}" has entered Workspace "${id}". ${remedy}`,
      );
    }
    if (entry?.origin === workspace) {
      holders.set(workspace, { agent_id });
      entry.adopted = true;
      return entry.entered;
    }
    if (entry) {
      const remedy =
        entry.origin && !entry.adopted
          ? "It entered that one for a Group. Use the Group's instance, or enter this one before the Group first runs."
          : "Use that instance, leave it first, or choose another id.";
      throw new DowncityError(
        "WORKSPACE_ID_CONFLICT",
        `Agent "${agent_id}" holds another Workspace with the id "${id}". ${remedy}`,
      );
    }

    const state = new AgentWorkspace(workspace, this.#parts);
    const entered = state.enter().then(
      () => state,
      async (error) => {
        await this.#free(state).catch(ignore);
        throw error;
      },
    );
    holders.set(workspace, { agent_id });
    this.#entries.set(id, { state, entered, origin });
    return entered;
  }

  async leave(workspace: WorkspaceLike): Promise<void> {
    const entry = this.#entries.get(workspace?.id);
    if (!entry || !is_in(entry, workspace)) return;
    entry.leaving ??= entry.entered.then((state) => this.#free(state), ignore);
    return entry.leaving;
  }

  leave_all(reason: DowncityError): Promise<void> {
    const all = [...this.#entries.values()].map((entry) => entry.state).reverse();
    for (const state of all) state.begin_leaving(reason);
    return finish_all(all.map((state) => this.leave(state.workspace)));
  }

  async #free(state: AgentWorkspace): Promise<void> {
    try {
      await state.leave();
    } finally {
      const entry = this.#entries.get(state.workspace.id);
      if (entry?.adopted && entry.origin) holders.delete(entry.origin);
      holders.delete(state.workspace);
      this.#entries.delete(state.workspace.id);
    }
  }
}

function is_in({ state, origin, adopted }: Entry, workspace: WorkspaceLike): boolean {
  return state.workspace === workspace || (adopted === true && origin === workspace);
}
