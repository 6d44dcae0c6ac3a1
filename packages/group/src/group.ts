import type { Agent } from "@downcity/host";
import type { ProjectFolder } from "@downcity/records";
import { ignore, run_all } from "@downcity/support";
import { DowncityError, type StorageScope, type WorkspaceLike } from "@downcity/workspace/protocol";
import type { ChatJournal } from "./chat/journal.ts";
import { member_scope } from "./context.ts";
import type { GroupModel } from "./decision/model.ts";
import { group_folder } from "./folder.ts";
import { MemberWorkspaces } from "./members/workspaces.ts";
import { type GroupOptions, type GroupSettings, read_group_options } from "./options.ts";
import { ChatStore } from "./store.ts";
import type { GroupSessions } from "./types.ts";

/** What the server needs of a Group beyond its public methods. */
interface GroupControls {
  /** Takes new options, with the same id, storage and project. Members that stay go on with their turns. */
  edit(options: GroupOptions): Promise<void>;
  /** Starts the members' jobs in the Workspace of the Group's own session. */
  start_jobs(workspace: WorkspaceLike): Promise<void>;
  /** Lets go of the Workspaces with this id, which the members are about to leave. */
  forget(workspace_id: string): void;
  /** Where its chats are stored. */
  readonly scope: StorageScope;
  /** Where its members' sessions are. */
  member_scopes(): StorageScope[];
  open_chats(): ChatJournal[];
  read: ChatStore["read"];
}

const controls = new WeakMap<Group, GroupControls>();

export function controls_of(group: Group): GroupControls {
  return controls.get(group) as GroupControls;
}

/** Several Agents in one chat. It only chooses who answers. */
export class Group {
  readonly id: string;
  readonly sessions: GroupSessions;
  /** The Group's sessions share this object, so they see an edit at once. */
  readonly #settings: GroupSettings;
  readonly #folder: ProjectFolder;
  readonly #store: ChatStore;
  readonly #workspaces = new MemberWorkspaces();
  readonly #life = new AbortController();
  #disposed: Promise<void> | undefined;

  constructor(options: GroupOptions) {
    const settings = read_group_options(options);
    this.id = settings.id;
    this.#settings = settings;
    const folder = group_folder(settings.storage, settings.id, settings.project);
    this.#folder = folder;
    const store = new ChatStore({
      settings,
      scope: folder.scope(),
      folder,
      workspaces: this.#workspaces,
      signal: this.#life.signal,
    });
    this.#store = store;
    this.sessions = store;
    const edit = async (changed: GroupOptions) => {
      const before = settings.members;
      Object.assign(settings, read_group_options(changed));
      await store.dismiss(before.filter((agent) => !settings.members.includes(agent)).map(({ id }) => id));
      await this.#workspaces.leave(settings.members);
    };
    const forget = (workspace_id: string) => {
      store.forget(workspace_id);
      this.#workspaces.forget(workspace_id);
    };
    controls.set(this, {
      edit,
      forget,
      scope: folder.scope(),
      member_scopes: () => settings.members.map(({ id }) => member_scope({ folder }, id)),
      open_chats: () => store.open,
      read: (id, where) => store.read(id, where),
      start_jobs: (workspace) => store.start_jobs(workspace),
    });
  }

  get name(): string {
    return this.#settings.name;
  }

  get instruction(): string | undefined {
    return this.#settings.instruction;
  }

  get members(): readonly Agent[] {
    return this.#settings.members;
  }

  get max_rounds(): number {
    return this.#settings.max_rounds;
  }

  get model(): GroupModel | undefined {
    return this.#settings.model;
  }

  /**
   * The id and the folder, `main/` in private storage, that are meant for the Workspace of the Group's own session.
   * There is no `path` if the storage has no folders.
   */
  async main_folder(): Promise<{ id: string; path: string | undefined }> {
    const number = await this.#folder.number();
    const path = await this.#folder.scope().local_folder?.(["main"]);
    return { id: number === 1 ? `group-${this.id}` : `group-${this.id}.${number}`, path };
  }

  /** Closes the sessions, and has members leave the siblings that they entered for it. The members live on. */
  dispose(): Promise<void> {
    if (this.#disposed) return this.#disposed.catch(ignore);
    this.#life.abort(new DowncityError("GROUP_DISPOSED", `Group "${this.id}" was disposed. Make a new one.`));
    this.#disposed = run_all([() => this.#store.close(), () => this.#workspaces.leave()]);
    return this.#disposed;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.dispose();
  }
}
