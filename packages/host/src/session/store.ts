import type { SessionPage, SessionSummary } from "@downcity/plugin-api";
import {
  FORMAT,
  folder_key,
  inbox_key,
  type ListOptions,
  type LogHead,
  list_logs,
  parse_records,
  read_import,
  rehomed,
  running_key,
  session_key,
  title_of,
} from "@downcity/records";
import { finish_all } from "@downcity/support";
import { check_optional_text, refuse_unknown, text_option } from "@downcity/workspace/checks";
import { DowncityError, message_of, type ProjectPlace, type StorageScope } from "@downcity/workspace/protocol";
import { inherited_records } from "../history/fork.ts";
import type { HeaderRecord, SessionRecord } from "../history/records.ts";
import { log_locked, OpenLogs } from "../log/controller.ts";
import { type SessionHost, SessionModels } from "../turn/context.ts";
import { SessionController, type StoreContext } from "./controller.ts";
import { LeaseHolders } from "./lease-holders.ts";
import { AgentSession } from "./session.ts";

export interface CreateOptions {
  id?: string | undefined;
  /** Added to the Agent's instruction, in this session alone. */
  instruction?: string | undefined;
}

/** The sessions in one scope of storage. */
export class SessionStore implements StoreContext {
  readonly scope: StorageScope;
  readonly host: SessionHost;
  readonly shared: boolean;
  hands_over = false;
  readonly holders: LeaseHolders<SessionController>;
  readonly models = new SessionModels();
  readonly #place: () => ProjectPlace;
  readonly #open = new OpenLogs<SessionController>();
  readonly #sessions = new WeakMap<SessionController, AgentSession>();

  constructor(scope: StorageScope, host: SessionHost, shared: boolean, place: () => ProjectPlace) {
    this.#place = place;
    this.scope = scope;
    this.host = host;
    this.shared = shared;
    this.holders = new LeaseHolders(host.settings.max_idle_sessions, (controller) =>
      controller.release_if_idle().catch((error) => host.logger.error(message_of(error))),
    );
  }

  async create(options: CreateOptions = {}): Promise<AgentSession> {
    refuse_unknown("sessions.create()", options, ["workspace", "id", "instruction"]);
    const { id, instruction } = options;
    check_optional_text("instruction", instruction);
    if (id !== undefined) await this.#check_not_archived(text_option("id", id));
    return this.#create([this.#header(id, instruction)]);
  }

  async get(id: string): Promise<AgentSession> {
    const controller = this.controller(text_option("id", id));
    await controller.refresh();
    return this.#session(controller);
  }

  async list(options: ListOptions = {}): Promise<SessionPage> {
    refuse_unknown("sessions.list()", options, ["workspace", "limit", "cursor", "archived"]);
    return list_logs(this.scope, folder_key(options.archived), options, summarise);
  }

  async fork(id: string, message_id?: string): Promise<AgentSession> {
    const records = parse_records<SessionRecord>(await this.export(id), `session "${id}"`);
    const header = { ...this.#header(undefined, (records[0] as HeaderRecord).instruction), forked_from: id };
    const fork = await this.#create([header, ...inherited_records(records, message_id)]);
    const model = this.models.get(id);
    if (model) fork.set({ model });
    return fork;
  }

  archive(id: string): Promise<void> {
    return this.#with_lease(id, () => this.scope.move(session_key(id), session_key(id, true)));
  }

  async restore(id: string): Promise<void> {
    if (await this.#exists(text_option("id", id), true)) await this.scope.move(session_key(id, true), session_key(id));
    else if (!(await this.#exists(id))) throw await this.not_found(id);
  }

  async remove(id: string): Promise<void> {
    if (await this.#exists(text_option("id", id), true)) await this.scope.remove(session_key(id, true));
    else await this.#with_lease(id, () => this.scope.remove(session_key(id)));
  }

  async export(id: string): Promise<string[]> {
    for (const archived of [false, true]) {
      const page = await this.scope.read(session_key(text_option("id", id), archived));
      if (page?.records.length) return page.records;
    }
    throw await this.not_found(id);
  }

  async import(lines: readonly string[]): Promise<AgentSession> {
    const [header, ...records] = await read_session_export(lines);
    await this.#check_not_archived(text_option("id", header.id));
    return this.#create(rehomed(header, records, { place: this.#place() }));
  }

  close(): Promise<void> {
    return finish_all(this.#open.all().map((controller) => controller.close()));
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

  #header(id: string = crypto.randomUUID(), instruction?: string): HeaderRecord {
    const { redactor } = this.host;
    const header = { type: "session", format: FORMAT, id, created_at: Date.now(), place: this.#place() } as const;
    return { ...header, instruction: instruction && redactor.text(instruction) };
  }

  async #create(records: [HeaderRecord, ...SessionRecord[]]): Promise<AgentSession> {
    const controller = this.controller(records[0].id);
    await controller.create(records);
    return this.#session(controller);
  }

  #session(controller: SessionController): AgentSession {
    const session = this.#sessions.get(controller) ?? new AgentSession(controller, this);
    this.#sessions.set(controller, session);
    return session;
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

  /** Closes the session here and takes its lease without reading it, so that a damaged one can be put away too. */
  async #with_lease(id: string, task: () => Promise<void>): Promise<void> {
    await this.#open.get(text_option("id", id))?.close();
    this.models.delete(id);
    if (!(await this.#exists(id))) throw await this.not_found(id);
    const lease = await this.scope.lease(session_key(id));
    if (!lease) throw log_locked(`session "${id}"`);
    try {
      await task();
      if (this.shared) await Promise.all([inbox_key(id), running_key(id)].map((key) => this.scope.remove(key)));
    } finally {
      await lease.release();
    }
  }
}

/** The records of a session's export. The code that checks them loads late. */
export async function read_session_export(lines: readonly string[], what?: string) {
  const { SESSION_RECORD } = await import("../history/shapes.ts");
  return read_import(lines, { kind: "session", owner: "an Agent", check: SESSION_RECORD }, what) as [
    HeaderRecord,
    ...SessionRecord[],
  ];
}

function summarise({ id, updated_at, records }: LogHead<SessionRecord>): SessionSummary | undefined {
  if (!records) return { id, title: "(unreadable)", created_at: updated_at, updated_at };
  const [header] = records;
  if (header?.type !== "session") return undefined;
  const parts = records.find((record) => record.type === "input")?.message.content ?? [];
  const text = parts.find((part) => part.type === "text")?.text ?? "";
  return { id, title: title_of(text), created_at: header.created_at, updated_at };
}
