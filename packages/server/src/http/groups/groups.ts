import { SavedGroups } from "@downcity/group";
import { finish_all, ignore, in_background, Queue } from "@downcity/support";
import { DowncityError } from "@downcity/workspace/protocol";
import type { GroupDefinition, GroupInfo } from "../../client/types.ts";
import type { Settings } from "../options.ts";
import type { Access } from "../users/access.ts";
import { type GroupEntry, resolve, saved_entry, served_entry } from "./entry.ts";

const REFRESH_MS = 3000;

/** The Groups that the host supplies, and those that clients have made. */
export class Groups {
  readonly #settings: Settings;
  readonly #served: ReadonlyMap<string, GroupEntry>;
  readonly #store: SavedGroups<GroupDefinition> | undefined;
  /** By id, each with the definition that it was made from. */
  readonly #saved = new Map<string, { definition: GroupDefinition; entry: GroupEntry }>();
  readonly #changes = new Queue();
  readonly #timer: ReturnType<typeof setInterval> | undefined;
  #starting: Promise<void> | undefined;
  #closed = false;

  constructor(settings: Settings) {
    const { groups = [], editable_groups: editable } = settings;
    this.#settings = settings;
    this.#served = new Map(groups.map((served) => [served.group.id, served_entry(settings, served)]));
    this.#store = editable && new SavedGroups(editable.storage, editable.workspaces);
    const storages = [
      editable?.storage,
      ...groups
        .map(({ workspaces }) => [workspaces].flat()[0])
        .map((it) => (typeof it === "function" ? undefined : it?.storage)),
    ];
    if (storages.some((storage) => storage?.shared))
      this.#timer = in_background(setInterval(() => this.#start_jobs(), REFRESH_MS));
    this.#start_jobs();
  }

  async all(): Promise<GroupEntry[]> {
    return [...this.#served.values(), ...(await this.#changes.run(() => this.#refresh()))];
  }

  async infos(access: Access): Promise<GroupInfo[]> {
    return Promise.all((await this.all()).map((entry) => entry.info_for(access)));
  }

  async find(id: string): Promise<GroupEntry> {
    const entry = this.#served.get(id) ?? (await this.all()).find(({ info }) => info.id === id);
    if (entry) return entry;
    throw not_found(id);
  }

  async create(definition: GroupDefinition, id: string = crypto.randomUUID()): Promise<GroupEntry> {
    await this.#editable(id).create(id, this.#checked(definition));
    return this.find(id);
  }

  async update(id: string, definition: GroupDefinition): Promise<GroupEntry> {
    const store = this.#editable(id);
    const wanted = this.#checked(definition);
    await store.replace(id, (old) => {
      if (!old) throw not_found(id);
      const { revision = 0 } = old;
      const next = { ...wanted, revision };
      // The same again, as when the answer to the first request was lost.
      if (JSON.stringify(next) === JSON.stringify(old)) return old;
      if ((definition.revision ?? revision) === revision) return { ...next, revision: revision + 1 };
      throw new DowncityError("GROUP_CONFLICT", `Group "${id}" has just been changed by somebody else. Try again.`);
    });
    return this.find(id);
  }

  async remove(id: string): Promise<void> {
    const store = this.#editable(id);
    await store.replace(id, (old) => {
      if (old) return undefined;
      throw not_found(id);
    });
    // Disposes the Group first, so that it writes no more to its chats.
    await this.all();
    await store.remove_chats(id);
  }

  async close(): Promise<void> {
    this.#closed = true;
    clearInterval(this.#timer);
    await this.#starting;
    return this.#changes.run(() => this.#dispose([...this.#saved.keys()]));
  }

  #editable(id: string): SavedGroups<GroupDefinition> {
    if (this.#store && !this.#served.has(id)) return this.#store;
    const what = this.#store ? `Group "${id}" comes` : "This server's Groups come";
    throw new DowncityError("GROUP_READ_ONLY", `${what} from the host's config or code. Make the change there.`);
  }

  #checked(definition: GroupDefinition): GroupDefinition {
    const { problem } = resolve(this.#settings, definition);
    if (problem) throw problem;
    return { ...definition, members: [...new Set(definition.members)], revision: 0 };
  }

  /** Follows the edits that were made here or on another host. */
  async #refresh(): Promise<GroupEntry[]> {
    if (!this.#store || this.#closed) return [];
    const current = new Map([...(await this.#store.read())].filter(([id]) => !this.#served.has(id)));
    await this.#dispose([...this.#saved.keys()].filter((id) => !current.has(id)));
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

  /** Loads every Group, so that this host runs its jobs and takes over a dead host's rounds before any client asks. */
  #start_jobs(): void {
    const start = async () => {
      for (const entry of await this.all().catch(() => this.#served.values())) {
        if (!this.#closed) await entry.start_jobs().catch(ignore);
      }
      this.#starting = undefined;
    };
    this.#starting ??= start();
  }

  #dispose(ids: string[]): Promise<void> {
    const entries = ids.flatMap((id) => this.#saved.get(id)?.entry ?? []);
    for (const id of ids) this.#saved.delete(id);
    return finish_all(entries.map((entry) => entry.dispose()));
  }
}

function not_found(id: string): DowncityError {
  return new DowncityError("GROUP_NOT_FOUND", `The server has no Group "${id}". List them to see the ids.`);
}
