import { finish_all, ignore, in_background, Queue } from "@downcity/support";
import { DowncityError } from "@downcity/workspace/protocol";
import type { GroupDefinition } from "../../client/types.ts";
import type { EditableGroups, Settings } from "../options.ts";
import { type Check, type GroupBook, open_book } from "./book.ts";
import { has_history, remove_chats } from "./chats.ts";
import { type GroupEntry, resolve, saved_entry, served_entry } from "./entry.ts";

const SWEEP_MS = 3000;

/** The Groups that the host supplies, and those that clients have made. */
export class Groups {
  readonly #settings: Settings;
  readonly #served: ReadonlyMap<string, GroupEntry>;
  readonly #book: GroupBook | undefined;
  /** By id, each with the definition that it was made from. */
  readonly #saved = new Map<string, { definition: GroupDefinition; entry: GroupEntry }>();
  readonly #changes = new Queue();
  readonly #timer: ReturnType<typeof setInterval> | undefined;
  #sweeping: Promise<void> | undefined;
  #closed = false;

  constructor(settings: Settings) {
    const { groups = [], editable_groups: editable } = settings;
    this.#settings = settings;
    this.#served = new Map(groups.map((served) => [served.group.id, served_entry(settings, served)]));
    this.#book = editable && open_book(editable);
    const storages = [editable?.storage, ...groups.map(({ workspaces }) => workspaces[0]?.storage)];
    if (storages.some((storage) => storage?.shared))
      this.#timer = in_background(setInterval(() => this.#sweep(), SWEEP_MS));
    this.#sweep();
  }

  async all(): Promise<GroupEntry[]> {
    return [...this.#served.values(), ...(await this.#changes.run(() => this.#bring_up_to_date()))];
  }

  async find(id: string): Promise<GroupEntry> {
    const entry = this.#served.get(id) ?? (await this.all()).find(({ info }) => info.id === id);
    if (entry) return entry;
    throw not_found(id);
  }

  async create(definition: GroupDefinition, id: string = crypto.randomUUID()): Promise<GroupEntry> {
    await this.#write(id, definition, async (exists) => {
      if (exists) throw new DowncityError("GROUP_EXISTS", `Group "${id}" exists already. Edit it, or use another id.`);
      if (!(await has_history(this.#editable, id))) return;
      throw new DowncityError("GROUP_EXISTS", `Storage holds the chats of another Group "${id}". Use another id.`);
    });
    return this.find(id);
  }

  /** With no definition, deletes the Group and its chats. */
  async change(id: string, definition: GroupDefinition | undefined): Promise<void> {
    await this.#write(id, definition, (exists) => {
      if (!exists) throw not_found(id);
    });
    await this.all();
    if (!definition) await remove_chats(this.#editable, id);
  }

  async close(): Promise<void> {
    this.#closed = true;
    clearInterval(this.#timer);
    await this.#sweeping;
    return this.#changes.run(() => this.#retire([...this.#saved.keys()]));
  }

  /** Only for after `#write` has found that there is a book. */
  get #editable(): EditableGroups {
    return this.#settings.editable_groups as EditableGroups;
  }

  #write(id: string, definition: GroupDefinition | undefined, check: Check): Promise<void> {
    if (this.#served.has(id) || !this.#book) {
      const what = this.#book ? `Group "${id}" comes` : "This server's Groups come";
      throw new DowncityError("GROUP_READ_ONLY", `${what} from the host's config or code. Make the change there.`);
    }
    const problem = definition && resolve(this.#settings, definition).problem;
    if (problem) throw problem;
    return this.#book.write(id, definition && { ...definition, members: [...new Set(definition.members)] }, check);
  }

  /** Follows the edits that were made here or on another host. */
  async #bring_up_to_date(): Promise<GroupEntry[]> {
    if (!this.#book || this.#closed) return [];
    const current = new Map([...(await this.#book.read())].filter(([id]) => !this.#served.has(id)));
    await this.#retire([...this.#saved.keys()].filter((id) => !current.has(id)));
    const entries = [];
    for (const [id, definition] of current) {
      const saved = this.#saved.get(id);
      let entry = saved?.entry ?? saved_entry(this.#settings, id, definition);
      if (saved && saved.definition !== definition) entry = await entry.edit(definition);
      this.#saved.set(id, { definition, entry });
      entries.push(entry);
    }
    return entries;
  }

  /** A host runs jobs, and carries on a dead host's rounds, only for the Groups and the Workspaces that it knows of. */
  #sweep(): void {
    const sweep = async () => {
      for (const entry of await this.all().catch(() => this.#served.values())) {
        if (!this.#closed) await entry.start_jobs().catch(ignore);
      }
      this.#sweeping = undefined;
    };
    this.#sweeping ??= sweep();
  }

  #retire(ids: string[]): Promise<void> {
    const entries = ids.flatMap((id) => this.#saved.get(id)?.entry ?? []);
    for (const id of ids) this.#saved.delete(id);
    return finish_all(entries.map((entry) => entry.dispose()));
  }
}

function not_found(id: string): DowncityError {
  return new DowncityError("GROUP_NOT_FOUND", `The server has no Group "${id}". List them to see the ids.`);
}
