import type { ProjectPlace, WorkspaceLike } from "@downcity/workspace/protocol";

/** Decides whether stored data belongs to a Workspace's project, which may have moved since the data was stored. */
export class Project {
  readonly place: ProjectPlace;
  readonly workspace: WorkspaceLike;
  readonly #verdicts = new Map<string, Promise<boolean>>();

  static async of(workspace: WorkspaceLike): Promise<Project> {
    return new Project(workspace, (await workspace.locate?.()) ?? { path: workspace.path });
  }

  private constructor(workspace: WorkspaceLike, place: ProjectPlace) {
    this.workspace = workspace;
    this.place = place;
  }

  /** Whether what was stored at `place` belongs to this project, which may have moved since. */
  owns(place: ProjectPlace): Promise<boolean> {
    const key = JSON.stringify(place);
    const verdict = this.#verdicts.get(key) ?? this.#judge(place);
    this.#verdicts.set(key, verdict);
    return verdict;
  }

  /** The entry that is this project's: by its folder, else by its path, else by a move. Later entries come first. */
  async find<Entry extends { place: ProjectPlace }>(entries: readonly Entry[]): Promise<Entry | undefined> {
    const rank = ({ place }: Entry) => (this.#is_same_folder(place) ? 0 : place.path === this.place.path ? 1 : 2);
    for (const entry of entries.toReversed().sort((a, b) => rank(a) - rank(b))) {
      if (await this.owns(entry.place)) return entry;
    }
    return undefined;
  }

  #is_same_folder({ folder }: ProjectPlace): boolean {
    return folder !== undefined && folder === this.place.folder;
  }

  async #judge(place: ProjectPlace): Promise<boolean> {
    if (this.#is_same_folder(place)) return true;
    if (place.path === this.place.path) return !(await this.workspace.has_left?.(place));
    return (await this.workspace.moved_from?.(place)) ?? false;
  }
}
