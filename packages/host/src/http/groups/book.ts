import type { Awaitable, StorageScope } from "@downcity/workspace/protocol";
import type { GroupDefinition } from "../../client/types.ts";
import { with_lock } from "../../storage/lock.ts";
import { FORMAT, RecordLog } from "../../storage/record-log.ts";
import { Queue } from "../../support/async.ts";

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
