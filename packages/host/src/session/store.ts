import {
  is_text_list,
  type ModelChoice,
  type SessionOptions,
  type SessionPage,
  type SessionRef,
  type SessionSummary,
} from "@downcity/plugin-api";
import {
  Blobs,
  check_owner,
  type ExportLines,
  export_log,
  FORMAT,
  folder_key,
  import_log,
  LeaseHolders,
  type ListOptions,
  type LogHead,
  list_logs,
  mark_in,
  mark_of,
  marked_id,
  OpenLogs,
  parse_records,
  read_import,
  rehomed,
  session_key,
  title_key,
  titles_key,
  waiting_key,
  with_log_closed,
} from "@downcity/records";
import { finish_all, ignore, run_all, sleep } from "@downcity/support";
import { check_optional_text, invalid_option, refuse_unknown, text_option } from "@downcity/workspace/checks";
import {
  DowncityError,
  is_downcity_error,
  message_of,
  type Narrowed,
  type ProjectPlace,
  type StorageScope,
} from "@downcity/workspace/protocol";
import { inherited_records } from "../history/fork.ts";
import type { HeaderRecord, SessionRecord } from "../history/records.ts";
import { title_in } from "../history/state.ts";
import type { SessionHost } from "../turn/context.ts";
import { SessionController, type StoreContext } from "./controller.ts";
import { session_id } from "./link.ts";
import { AgentSession, settings_record } from "./session.ts";

export type SessionListOptions = ListOptions & { parent?: SessionRef | undefined };

/** How many ancestors a child may have. */
const MAX_DEPTH = 8;
/** How long another process may take to write the first record of a session that it creates. */
const CREATION_MS = 2000;

const session_exists = (id: string) =>
  new DowncityError("SESSION_EXISTS", `Session "${id}" exists already. Use get(), or another id.`);

/** The sessions in one scope of storage. */
export class SessionStore implements StoreContext {
  readonly scope: StorageScope;
  readonly host: SessionHost;
  readonly shared: boolean;
  hands_over = false;
  chat: StoreContext["chat"];
  readonly holders: LeaseHolders<SessionController>;
  readonly models = new Map<string, ModelChoice>();
  readonly main: SessionStore;
  readonly #place: () => ProjectPlace;
  readonly #open = new OpenLogs<SessionController>();
  readonly #sessions = new WeakMap<SessionController, AgentSession>();

  constructor(scope: StorageScope, host: SessionHost, shared: boolean, place: () => ProjectPlace, main?: SessionStore) {
    this.main = main ?? this;
    this.#place = place;
    this.scope = scope;
    this.host = host;
    this.shared = shared;
    this.holders = new LeaseHolders(host.settings.max_idle_sessions, (controller) =>
      controller.release_if_idle().catch((error) => host.logger.error(message_of(error))),
    );
  }

  /** `narrowed` is what hooks have narrowed for the call that asks. It binds a child. */
  async create(options: SessionOptions = {}, narrowed?: Narrowed): Promise<AgentSession> {
    refuse_unknown("sessions.create()", options, [
      "workspace",
      "id",
      "instruction",
      "model",
      "tools",
      "title",
      "parent",
      "user",
    ]);
    const { instruction, model, tools } = options;
    check_optional_text("instruction", instruction);
    if (tools !== undefined && !is_text_list(tools)) throw invalid_option("tools", "a list of tools' names", tools);
    const settings = settings_record(options, this.host);
    if (typeof model === "string") await this.host.models.find(model);
    const parent = await this.#own_id(options.parent, options.user);
    const user = parent === undefined ? options.user : await this.#check_parent(parent);
    const id = marked_id(
      await mark_of(user),
      options.id === undefined ? crypto.randomUUID() : text_option("id", options.id),
    );
    if (options.id !== undefined) await this.#check_not_archived(id);
    const is_narrowed = (parent !== undefined && Object.keys(narrowed ?? {}).length > 0) || undefined;
    const header = this.#header({ id, user, instruction, tools: tools && [...tools], parent, narrowed: is_narrowed });
    const session = await this.#create(settings ? [header, settings] : [header]).catch(async (error) => {
      const is_same_child =
        parent && is_downcity_error(error, "SESSION_EXISTS") && (await this.#parent_of(header.id)) === parent;
      if (is_same_child) return this.get(header.id);
      throw error;
    });
    if (model && !settings?.model) this.models.set(session.id, model);
    return this.#bound(this.controller(session.id), narrowed);
  }

  async get(id: string, narrowed?: Narrowed): Promise<AgentSession> {
    const controller = this.controller(text_option("id", id));
    await controller.refresh();
    return this.#bound(controller, narrowed);
  }

  async list(options: SessionListOptions = {}): Promise<SessionPage> {
    refuse_unknown("sessions.list()", options, [
      "workspace",
      "limit",
      "cursor",
      "archived",
      "parent",
      "search",
      "user",
    ]);
    const parent = await this.#own_id(options.parent, options.user);
    const mark = parent === undefined ? await mark_of(options.user) : mark_in(parent);
    const children = parent === undefined ? undefined : children_in(await this.lines(parent));
    const titled = new Set((await this.scope.list(titles_key(mark))).map(({ name }) => name));
    const describe = async (head: LogHead<SessionRecord>) => {
      const summary = summarise(head, parent);
      const page = summary && titled.has(head.id) ? await this.scope.read(title_key(head.id)) : undefined;
      const [copy] = parse_records<{ title: string }>(page?.records ?? [], `the title of session "${head.id}"`);
      return summary && { ...summary, title: copy?.title ?? summary.title };
    };
    return list_logs(this.scope, folder_key(options.archived, mark), options, describe, children);
  }

  async fork(id: string, message_id?: string): Promise<AgentSession> {
    const records = parse_records<SessionRecord>(await this.lines(id), `session "${id}"`);
    const { instruction, tools, parent, narrowed, user } = records[0] as HeaderRecord;
    const own_id = marked_id(mark_in(id), crypto.randomUUID());
    const header = this.#header({ id: own_id, user, instruction, tools, parent, narrowed, forked_from: id });
    const blobs = new Blobs(this.scope, header.id);
    const inherited = await blobs.adopt(inherited_records(records, message_id), new Blobs(this.scope, id));
    const fork = await this.#create([header, ...inherited]);
    const model = this.models.get(id);
    if (model) await fork.set({ model });
    return this.#bound(this.controller(fork.id), this.#open.get(id)?.link.narrowed);
  }

  archive(id: string): Promise<void> {
    return this.#with_lease(id, () => this.scope.move(session_key(id), session_key(id, true)));
  }

  async restore(id: string): Promise<void> {
    if (await this.#exists(text_option("id", id), true)) await this.scope.move(session_key(id, true), session_key(id));
    else if (!(await this.#exists(id))) throw await this.not_found(id);
  }

  /** Its children go with it. */
  async remove(id: string): Promise<void> {
    const archived = await this.#exists(text_option("id", id), true);
    const remove = async () => {
      const page = await this.scope.read(session_key(id, archived)).catch(() => undefined);
      for (const child of children_in(page?.records ?? []))
        if ((await this.#parent_of(child)) === id) await this.remove(child);
      for (const key of [title_key(id), waiting_key(id), session_key(id, archived)]) await this.scope.remove(key);
      await new Blobs(this.scope, id).remove();
    };
    // Closing alone would leave a turn that waits for the user to a later writer.
    await this.#open.get(id)?.stop().catch(ignore);
    await (archived ? remove() : this.#with_lease(id, remove));
  }

  async *export(id: string): AsyncGenerator<string> {
    const archived = !(await this.#exists(text_option("id", id)));
    if (archived && !(await this.#exists(id, true))) throw await this.not_found(id);
    yield* export_log(this.scope, id, archived);
  }

  /** The log as it is stored. */
  async lines(id: string): Promise<string[]> {
    for (const archived of [false, true]) {
      const page = await this.scope.read(session_key(text_option("id", id), archived));
      if (page?.records.length) return page.records;
    }
    throw await this.not_found(id);
  }

  import(lines: ExportLines): Promise<AgentSession> {
    const check_new = async (id: string) => {
      await this.#check_not_archived(text_option("id", id));
      if (await this.#exists(id)) throw session_exists(id);
    };
    return import_log(this.scope, read_session_export(lines), check_new, async (header: HeaderRecord, records) => {
      // A child that comes without its parent becomes a session of its own.
      if (header.parent !== undefined && !(await this.#exists(header.parent)))
        Object.assign(header, { parent: undefined, narrowed: undefined });
      return this.#create(rehomed(header, records as SessionRecord[], { place: this.#place() }));
    });
  }

  /** Parents close first, so that one which waits does not take its child's end for an outcome. */
  close(): Promise<void> {
    const by_depth = Map.groupBy(this.#open.all(), ({ link }) => link.family.lineage.length);
    const levels = [...by_depth].sort(([a], [b]) => a - b);
    return run_all(
      levels.map(
        ([, level]) =>
          () =>
            finish_all(level.map((controller) => controller.close())),
      ),
    );
  }

  get is_busy(): boolean {
    return this.#open.all().some(({ running }) => running > 0);
  }

  get open(): SessionController[] {
    return this.#open.all();
  }

  is_open(id: string): boolean {
    return this.#open.get(id) !== undefined;
  }

  session(id: string): AgentSession {
    const controller = this.controller(id);
    const session = this.#sessions.get(controller) ?? new AgentSession(controller, this);
    this.#sessions.set(controller, session);
    return session;
  }

  controller(id: string): SessionController {
    return this.#open.get(id) ?? this.#open.add(id, new SessionController(id, this));
  }

  async not_found(id: string): Promise<DowncityError> {
    if (await this.#exists(id, true))
      return new DowncityError("SESSION_ARCHIVED", `Session "${id}" is archived. Restore it first.`);
    return new DowncityError(
      "SESSION_NOT_FOUND",
      `There is no session "${id}" in this Workspace. List them to see the ids.`,
    );
  }

  #header({ id, instruction, ...rest }: Partial<HeaderRecord> & { id: string }): HeaderRecord {
    const header = { type: "session", format: FORMAT, id, created_at: Date.now(), place: this.#place() } as const;
    return { ...header, instruction: instruction && this.host.redactor.text(instruction), ...rest };
  }

  async #create(records: [HeaderRecord, ...SessionRecord[]]): Promise<AgentSession> {
    await check_owner(records[0]);
    const controller = this.controller(records[0].id);
    if (!(await controller.create(records))) {
      // Another process may hold the log and have yet to write it. Callers take this error to mean that get() works.
      const until = Date.now() + CREATION_MS;
      while (!(await this.#exists(records[0].id)) && Date.now() < until) await sleep(20);
      throw session_exists(records[0].id);
    }
    await controller.link.family.report();
    return this.session(controller.journal.id);
  }

  #bound(controller: SessionController, narrowed: Narrowed | undefined): AgentSession {
    if (controller.journal.state.header?.narrowed && Object.keys(narrowed ?? {}).length > 0)
      controller.link.narrowed ??= narrowed;
    return this.session(controller.journal.id);
  }

  async #own_id(session: SessionRef | undefined, user: string | undefined): Promise<string | undefined> {
    return session === undefined ? undefined : marked_id(await mark_of(user), session_id(session));
  }

  /** Returns the user whom the parent belongs to, and so its child. */
  async #check_parent(id: string): Promise<string | undefined> {
    const parent = this.controller(id);
    await parent.refresh();
    await parent.link.family.load();
    if (parent.link.family.lineage.length <= MAX_DEPTH) return parent.journal.state.header?.user;
    throw new DowncityError(
      "CALL_TOO_DEEP",
      `Sessions have made children ${MAX_DEPTH} deep. Look for a loop at "${id}".`,
    );
  }

  async #parent_of(id: string): Promise<string | undefined> {
    const read = (archived: boolean) => this.scope.read(session_key(id, archived), { limit: 1 });
    const page = (await read(false)) ?? (await read(true));
    return parse_records<HeaderRecord>(page?.records ?? [], `session "${id}"`)[0]?.parent;
  }

  async #exists(id: string, archived = false): Promise<boolean> {
    return Boolean((await this.scope.read(session_key(id, archived), { limit: 1 }))?.records.length);
  }

  async #check_not_archived(id: string): Promise<void> {
    if (!(await this.#exists(id, true))) return;
    throw new DowncityError(
      "SESSION_EXISTS",
      `Session "${id}" exists already, archived. Restore it, or use another id.`,
    );
  }

  async #with_lease(id: string, task: () => Promise<void>): Promise<void> {
    const { scope, shared } = this;
    if (!(await this.#exists(text_option("id", id)))) throw await this.not_found(id);
    const close = async () => {
      // Only a stop reaches other hosts. It fails on a damaged log, which none of them can be running.
      if (shared) await this.controller(id).stop_everywhere().catch(ignore);
      await this.#open.get(id)?.close();
      this.models.delete(id);
    };
    const not_found = () => this.not_found(id);
    await with_log_closed({ scope, id, what: `session "${id}"`, shared, close, not_found }, task);
  }
}

/** The records of a session's export. The code that checks them loads late. */
export async function* read_session_export(lines: ExportLines, what?: string) {
  const { SESSION_RECORD } = await import("../history/shapes.ts");
  yield* read_import(lines, { kind: "session", owner: "an Agent", check: SESSION_RECORD }, what);
}

/** The ids of the children in a log, which may be damaged elsewhere. */
export function children_in(lines: readonly string[]): Set<string> {
  return new Set(lines.filter((line) => line.startsWith('{"type":"child"')).map((line) => JSON.parse(line).id));
}

/** Undefined unless the log is a session with that parent. */
function summarise({ id, updated_at, records }: LogHead<SessionRecord>, parent?: string): SessionSummary | undefined {
  if (!records) return { id, title: "(unreadable)", created_at: updated_at, updated_at };
  const [header] = records;
  if (header?.type !== "session" || header.parent !== parent) return undefined;
  const first = records.find((record) => record.type === "input")?.message;
  const chosen = records.flatMap((record) => (record.type === "set" ? (record.title ?? []) : [])).at(-1);
  const title = chosen ?? (first?.content ? title_in(first) : "");
  return { id, title, created_at: header.created_at, updated_at };
}
