import { chat_items } from "@downcity/group";
import { FORMAT, type MixedItem, project_folder, RecordLog, with_lock } from "@downcity/records";
import { ignore, Queue } from "@downcity/support";
import type { Awaitable, StorageKey, StorageScope, WorkspaceStorageProvider } from "@downcity/workspace/protocol";
import type { GroupDefinition } from "../../client/types.ts";
import type { EditableGroups } from "../options.ts";

/** With no `definition`, the Group was deleted. */
interface SavedRecord {
  format: number;
  id: string;
  definition?: GroupDefinition | undefined;
}

/** Is told whether the Group exists, and throws to refuse the change. */
export type Check = (exists: boolean) => Awaitable<void>;

const LOG = ["groups.jsonl"];
const LOCK = ["groups.lock"];

/** The project's own saved Groups. */
export function open_book({ storage, workspaces }: EditableGroups): GroupBook {
  const key = ["console", workspaces[0]?.id as string];
  return new GroupBook(
    project_folder({ storage, key, workspaces, items: (from) => saved_items(storage, from) }).scope(),
  );
}

/** Format 1 stored no place with a saved Group, so it counts as the project's in which it first had a chat. */
async function saved_items(storage: WorkspaceStorageProvider, from: StorageKey): Promise<MixedItem[]> {
  const book = new GroupBook(storage.scope(from));
  const items: MixedItem[] = [];
  for (const [id, definition] of await book.read()) {
    const [first] = (await chat_items(storage, id)).sort((a, b) => a.created_at - b.created_at);
    const move = async (to: StorageKey) => {
      await new GroupBook(storage.scope(to)).write(id, definition, ignore);
      await book.write(id, undefined, ignore);
    };
    if (first) items.push({ ...first, move });
  }
  return items;
}

/** The definitions of the Groups that clients made. Every host that shares the storage reads the same log. */
export class GroupBook {
  readonly #scope: StorageScope;
  readonly #log: RecordLog<SavedRecord>;
  readonly #reads = new Queue();
  readonly #saved = new Map<string, GroupDefinition>();

  constructor(scope: StorageScope) {
    this.#scope = scope;
    this.#log = new RecordLog(scope, LOG, "the saved Groups");
  }

  /** By id, oldest first. A definition keeps its identity until it is saved again. */
  read(): Promise<ReadonlyMap<string, GroupDefinition>> {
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

  /** No other host writes between the check and the change. */
  write(id: string, definition: GroupDefinition | undefined, check: Check): Promise<void> {
    return with_lock(this.#scope, LOCK, async () => {
      await check((await this.read()).has(id));
      await this.#scope.append(LOG, [JSON.stringify({ format: FORMAT, id, definition } satisfies SavedRecord)]);
    });
  }
}
