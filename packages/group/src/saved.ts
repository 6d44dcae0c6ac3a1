import { FORMAT, type MixedItem, project_folder, RecordLog, with_lock } from "@downcity/records";
import { Queue } from "@downcity/support";
import {
  type Awaitable,
  DowncityError,
  type StorageKey,
  type StorageScope,
  type WorkspaceLike,
  type WorkspaceStorageProvider,
} from "@downcity/workspace/protocol";
import { chat_items, group_folder, has_history, remove_chats } from "./folder.ts";

/** With no `definition`, the Group was deleted. */
interface SavedRecord<Definition> {
  format: number;
  id: string;
  definition?: Definition | undefined;
}

const LOG = ["groups.jsonl"];
const LOCK = ["groups.lock"];

/** The definitions of the Groups that a server's clients made. Every host that shares the storage reads the same log. */
export class SavedGroups<Definition extends object> {
  readonly #storage: WorkspaceStorageProvider;
  readonly #workspaces: readonly WorkspaceLike[];
  readonly #scope: StorageScope;
  readonly #log: RecordLog<SavedRecord<Definition>>;
  readonly #reads = new Queue();
  readonly #saved = new Map<string, Definition>();

  /** Those of the project that `workspaces` make up, unless a `scope` is given. */
  constructor(storage: WorkspaceStorageProvider, workspaces: readonly WorkspaceLike[], scope?: StorageScope) {
    const key = ["console", workspaces[0]?.id as string];
    this.#storage = storage;
    this.#workspaces = workspaces;
    this.#scope = scope ?? project_folder({ storage, key, workspaces, items: (from) => this.#items(from) }).scope();
    this.#log = new RecordLog(this.#scope, LOG, "the saved Groups");
  }

  /** By id, oldest first. A definition keeps its identity until it is saved again. */
  read(): Promise<ReadonlyMap<string, Definition>> {
    return this.#reads.run(async () => {
      const page = await this.#log.read();
      if (!page || page.from_start) this.#saved.clear();
      for (const { id, definition } of page?.records ?? []) {
        if (definition) this.#saved.set(id, definition);
        else this.#saved.delete(id);
      }
      return this.#saved;
    });
  }

  async create(id: string, definition: Definition): Promise<void> {
    await this.replace(id, async (old) => {
      if (old) throw new DowncityError("GROUP_EXISTS", `Group "${id}" exists already. Edit it, or use another id.`);
      if (!(await has_history(group_folder(this.#storage, id, this.#workspaces)))) return definition;
      throw new DowncityError("GROUP_EXISTS", `Storage holds the chats of another Group "${id}". Use another id.`);
    });
  }

  /** No other host writes meanwhile. `change` gets the definition as it is now, if there is one. If it gives none, the Group is deleted, but not its chats. */
  replace(id: string, change: (old: Definition | undefined) => Awaitable<Definition | undefined>): Promise<void> {
    return with_lock(this.#scope, LOCK, async () => {
      const definition = await change((await this.read()).get(id));
      await this.#scope.append(LOG, [JSON.stringify({ format: FORMAT, id, definition })]);
    });
  }

  /** Dispose the Group first. */
  remove_chats(id: string): Promise<void> {
    return remove_chats(group_folder(this.#storage, id, this.#workspaces), id, this.#workspaces);
  }

  /** Format 1 stored no project with a saved Group, so it belongs to the project in which it first had a chat. */
  async #items(from: StorageKey): Promise<MixedItem[]> {
    const at = (key: StorageKey) => new SavedGroups(this.#storage, this.#workspaces, this.#storage.scope(key));
    const mixed = at(from);
    const items: MixedItem[] = [];
    for (const [id, definition] of await mixed.read()) {
      const [first] = (await chat_items(this.#storage, id)).sort((a, b) => a.created_at - b.created_at);
      const move = async (to: StorageKey) => {
        await at(to).replace(id, () => definition);
        await mixed.replace(id, () => undefined);
      };
      if (first) items.push({ ...first, move });
    }
    return items;
  }
}
