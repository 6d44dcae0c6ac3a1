import { type Agent, type EnteredWorkspace, host_of } from "@downcity/host";
import { finish_all } from "@downcity/support";
import { is_downcity_error, type WorkspaceLike } from "@downcity/workspace/protocol";

/** The Groups that use each sibling which a Group made. An Agent may be in several. */
const users = new WeakMap<WorkspaceLike, Set<MemberWorkspaces>>();

/** Has one Group's members enter Workspaces, under the rule that an instance is entered once. */
export class MemberWorkspaces {
  readonly #siblings = new Map<WorkspaceLike, Agent>();

  async enter(agent: Agent, workspace: WorkspaceLike): Promise<EnteredWorkspace> {
    const workspaces = host_of(agent);
    const held = workspaces.held(workspace.id);
    const instance = held?.path === workspace.path ? held : workspace.sibling();
    if (instance !== held) users.set(instance, new Set());
    if (users.get(instance)?.add(this)) this.#siblings.set(instance, agent);
    try {
      return await workspaces.enter(instance, workspace);
    } catch (error) {
      this.#siblings.delete(instance);
      // Two sessions waited for the Agent to leave an earlier instance, and the other one's sibling got in first.
      if (!held && is_downcity_error(error, "WORKSPACE_ID_CONFLICT")) return this.enter(agent, workspace);
      throw error;
    }
  }

  async enter_for_jobs(agent: Agent, workspace: WorkspaceLike, signal: AbortSignal): Promise<void> {
    const host = host_of(agent);
    if (!host.runs_jobs || host.held(workspace.id)) return;
    if ((await host.has_jobs(workspace)) && !signal.aborted) await this.enter(agent, workspace);
  }

  forget(workspace_id: string): void {
    for (const sibling of this.#siblings.keys()) if (sibling.id === workspace_id) this.#siblings.delete(sibling);
  }

  /** Each member but those that stay leaves its sibling, unless another Group still uses it, or the member does by itself. */
  leave(staying: readonly Agent[] = []): Promise<void> {
    const leaving = [...this.#siblings].flatMap(([sibling, agent]) => {
      if (staying.includes(agent)) return [];
      this.#siblings.delete(sibling);
      const groups = users.get(sibling);
      groups?.delete(this);
      return groups?.size || host_of(agent).has_adopted(sibling) ? [] : agent.leave(sibling);
    });
    return finish_all(leaving);
  }
}
