import { DowncityError, type WorkspaceLike } from "@downcity/workspace/protocol";
import { ignore } from "../support/async.ts";
import { finish_all } from "../support/failure.ts";
import { invalid_option } from "../support/options.ts";
import { type AgentParts, AgentWorkspace } from "./agent-workspace.ts";

interface Stay {
  readonly inside: AgentWorkspace;
  readonly entered: Promise<AgentWorkspace>;
  /** The instance that this one is a sibling of, if a Group made it. */
  readonly origin: WorkspaceLike | undefined;
  /** The Agent has since been given `origin` itself, for which the sibling now stands. */
  adopted?: boolean;
  leaving?: Promise<void>;
}

/** Which Agent each Workspace instance belongs to. */
const holders = new WeakMap<WorkspaceLike, { agent_id: string }>();

/** The Workspaces that one Agent has entered, and the rule that an instance is entered once. */
export class Workspaces {
  readonly #parts: AgentParts;
  readonly #signal: AbortSignal;
  readonly #stays = new Map<string, Stay>();

  /** `signal` aborts when the Agent is disposed. */
  constructor(parts: AgentParts, signal: AbortSignal) {
    this.#parts = parts;
    this.#signal = signal;
  }

  /** Whether the Agent lives, and takes on work that nobody in this process has asked for. */
  get runs_jobs(): boolean {
    return !this.#signal.aborted && this.#parts.settings.run_jobs !== false;
  }

  /** The instance with this id that the Agent has entered, if any. */
  held(id: string): WorkspaceLike | undefined {
    const stay = this.#stays.get(id);
    return stay?.leaving ? undefined : stay?.inside.workspace;
  }

  /** Whether a sibling that a Group made has become the Agent's own. */
  has_adopted(sibling: WorkspaceLike): boolean {
    return this.held(sibling.id) === sibling && this.#stays.get(sibling.id)?.adopted === true;
  }

  async enter(workspace: WorkspaceLike, origin?: WorkspaceLike): Promise<AgentWorkspace> {
    if (typeof workspace?.open !== "function") throw invalid_option("workspace", "a Workspace", workspace);
    this.#signal.throwIfAborted();
    const { id } = workspace;
    const agent_id = this.#parts.settings.id;
    const stay = this.#stays.get(id);
    if (stay?.leaving) return stay.leaving.catch(ignore).then(() => this.enter(workspace, origin));
    if (stay && is_in(stay, workspace)) return stay.entered;
    const holder = holders.get(workspace);
    if (holder) {
      const remedy = `Give Agent "${agent_id}" an instance of its own, such as workspace.sibling().`;
      throw new DowncityError(
        "WORKSPACE_ALREADY_ENTERED",
        `Agent "${holder.agent_id}" has entered Workspace "${id}". ${remedy}`,
      );
    }
    if (stay?.origin === workspace) {
      holders.set(workspace, { agent_id });
      stay.adopted = true;
      return stay.entered;
    }
    if (stay) {
      const remedy =
        stay.origin && !stay.adopted
          ? "It entered that one for a Group. Use the Group's instance, or enter this one before the Group first runs."
          : "Use that instance, leave it first, or choose another id.";
      throw new DowncityError(
        "WORKSPACE_ID_CONFLICT",
        `Agent "${agent_id}" holds another Workspace with the id "${id}". ${remedy}`,
      );
    }

    const inside = new AgentWorkspace(workspace, this.#parts);
    const entered = inside.enter().then(
      () => inside,
      async (error) => {
        await this.#free(inside).catch(ignore);
        throw error;
      },
    );
    holders.set(workspace, { agent_id });
    this.#stays.set(id, { inside, entered, origin });
    return entered;
  }

  async leave(workspace: WorkspaceLike): Promise<void> {
    const stay = this.#stays.get(workspace?.id);
    if (!stay || !is_in(stay, workspace)) return;
    stay.leaving ??= stay.entered.then((inside) => this.#free(inside), ignore);
    return stay.leaving;
  }

  leave_all(reason: DowncityError): Promise<void> {
    const insides = [...this.#stays.values()].map((stay) => stay.inside).reverse();
    for (const inside of insides) inside.begin_leaving(reason);
    return finish_all(insides.map((inside) => this.leave(inside.workspace)));
  }

  async #free(inside: AgentWorkspace): Promise<void> {
    try {
      await inside.leave();
    } finally {
      const stay = this.#stays.get(inside.workspace.id);
      if (stay?.adopted && stay.origin) holders.delete(stay.origin);
      holders.delete(inside.workspace);
      this.#stays.delete(inside.workspace.id);
    }
  }
}

function is_in({ inside, origin, adopted }: Stay, workspace: WorkspaceLike): boolean {
  return inside.workspace === workspace || (adopted === true && origin === workspace);
}
