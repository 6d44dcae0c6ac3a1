import type { ProjectPlace, WorkspaceLike } from "@downcity/workspace/protocol";

/** Tells this Workspace's project from a second one that reuses its id. */
export class Project {
  readonly place: ProjectPlace;
  readonly #workspace: WorkspaceLike;
  readonly #verdicts = new Map<string, Promise<boolean>>();

  static async of(workspace: WorkspaceLike): Promise<Project> {
    return new Project(workspace, (await workspace.locate?.()) ?? { path: workspace.path });
  }

  private constructor(workspace: WorkspaceLike, place: ProjectPlace) {
    this.#workspace = workspace;
    this.place = place;
  }

  /** Whether what was stored at `place` belongs to this project, which may have moved since. */
  async owns(place: ProjectPlace): Promise<boolean> {
    if (place.path === this.place.path) return true;
    const key = JSON.stringify(place);
    const verdict = this.#verdicts.get(key) ?? this.#workspace.moved_from?.(place) ?? Promise.resolve(false);
    this.#verdicts.set(key, verdict);
    return verdict;
  }
}
