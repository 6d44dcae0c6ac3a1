import { DowncityError } from "@downcity/workspace/protocol";
import type { GroupDefinition } from "../../client/types.ts";
import { ignore, in_background, Queue } from "../../support/async.ts";
import { finish_all } from "../../support/failure.ts";
import type { EditableGroups, Settings } from "../options.ts";
import { type Check, GroupBook } from "./book.ts";
import { has_history, remove_chats } from "./chats.ts";
import { type GroupEntry, resolve, saved_entry, served_entry } from "./entry.ts";

const SWEEP_MS = 3000;

/** The Groups that the host supplies, and those that clients have made. */
export class Groups {
  readonly #settings: Settings;
  readonly #served: ReadonlyMap<string, GroupEntry>;
  readonly #book: GroupBook | undefined;
  /** By the definition that each was made from. */
  readonly #saved = new Map<GroupDefinition, GroupEntry>();
  readonly #changes = new Queue();
  readonly #timer: ReturnType<typeof setInterval> | undefined;
  #sweeping = false;
  #closed = false;

  constructor(settings: Settings) {
    const { groups = [], editable_groups: editable } = settings;
    this.#settings = settings;
    this.#served = new Map(groups.map((served) => [served.group.id, served_entry(settings, served)]));
    this.#book = editable && new GroupBook(editable.storage.scope(["console", editable.workspaces[0]?.id as string]));
    const storages = [editable?.storage, ...groups.map(({ workspaces }) => workspaces[0]?.storage)];
    if (storages.some((storage) => storage?.shared))
      this.#timer = in_background(setInterval(() => this.#sweep(), SWEEP_MS));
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
      if (!(await has_history(this.#editable.storage, id))) return;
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

  close(): Promise<void> {
    this.#closed = true;
    clearInterval(this.#timer);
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

  /** A Group that was edited, here or on another host, gives up its sessions before its successor opens them. */
  async #bring_up_to_date(): Promise<GroupEntry[]> {
    if (!this.#book || this.#closed) return [];
    const current = [...(await this.#book.read())].filter(([id]) => !this.#served.has(id));
    const wanted = new Set(current.map(([, definition]) => definition));
    await this.#retire([...this.#saved.keys()].filter((definition) => !wanted.has(definition)));
    return current.map(([id, definition]) => {
      const entry = this.#saved.get(definition) ?? saved_entry(this.#settings, id, definition);
      this.#saved.set(definition, entry);
      return entry;
    });
  }

  /** A host carries on a dead host's rounds only for the Groups, and the Workspaces, that it knows of. */
  async #sweep(): Promise<void> {
    if (this.#sweeping) return;
    this.#sweeping = true;
    for (const entry of await this.all().catch(() => [])) await entry.introduce_own_workspace().catch(ignore);
    this.#sweeping = false;
  }

  #retire(definitions: GroupDefinition[]): Promise<void> {
    const entries = definitions.map((definition) => this.#saved.get(definition) as GroupEntry);
    for (const definition of definitions) this.#saved.delete(definition);
    return finish_all(entries.map((entry) => entry.dispose()));
  }
}

function not_found(id: string): DowncityError {
  return new DowncityError("GROUP_NOT_FOUND", `The server has no Group "${id}". List them to see the ids.`);
}
