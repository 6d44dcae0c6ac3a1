import type { SessionPage } from "@downcity/plugin-api";
import { DowncityError, message_of, type StorageScope } from "@downcity/workspace/protocol";
import type { LanguageModel } from "../model/model.ts";
import { read_import, rehomed } from "../storage/import.ts";
import { inbox_key, running_key, session_key } from "../storage/keys.ts";
import { FORMAT, parse_records } from "../storage/record-log.ts";
import { finish_all } from "../support/failure.ts";
import { check_optional_text, refuse_unknown, text_option } from "../support/options.ts";
import { Custody, type Keeper } from "./custody.ts";
import { inherited_records } from "./fork.ts";
import type { SessionHost } from "./host.ts";
import { LeaseHolders } from "./lease-holders.ts";
import { type ListOptions, list_sessions } from "./listing.ts";
import type { HeaderRecord, SessionRecord } from "./records.ts";
import { AgentSession } from "./session.ts";
import { session_locked } from "./writer.ts";

export interface CreateOptions {
  id?: string | undefined;
  /** Added to the Agent's instruction, in this session alone. */
  instruction?: string | undefined;
}

/** The sessions in one scope of storage. */
export class SessionStore implements Keeper {
  readonly scope: StorageScope;
  readonly host: SessionHost;
  readonly shared: boolean;
  hands_over = false;
  readonly holders: LeaseHolders<Custody>;
  /** What `session.set` chose, by session id. */
  readonly models = new Map<string, LanguageModel>();
  /** One object for each session, for as long as anybody holds it or it holds its lease. */
  readonly #open = new Map<string, WeakRef<Custody>>();
  readonly #sessions = new WeakMap<Custody, AgentSession>();
  readonly #forget = new FinalizationRegistry<string>((id) => this.#open.get(id)?.deref() ?? this.#open.delete(id));

  constructor(scope: StorageScope, host: SessionHost, shared: boolean) {
    this.scope = scope;
    this.host = host;
    this.shared = shared;
    this.holders = new LeaseHolders(host.settings.max_idle_sessions, (custody) =>
      custody.release_if_idle().catch((error) => host.logger.error(message_of(error))),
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
    const custody = this.custody(text_option("id", id));
    await custody.refresh();
    return this.#session(custody);
  }

  list(options: ListOptions = {}): Promise<SessionPage> {
    return list_sessions(this.scope, options);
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
    const [header, ...records] = await read_import(lines, "session");
    await this.#check_not_archived(text_option("id", header.id));
    return this.#create(rehomed(header, records, { place: this.host.project.place }));
  }

  close(): Promise<void> {
    return finish_all([...this.#open.values()].flatMap((open) => open.deref()?.close() ?? []));
  }

  custody(id: string): Custody {
    let custody = this.#open.get(id)?.deref();
    if (custody) return custody;
    custody = new Custody(id, this);
    this.#open.set(id, new WeakRef(custody));
    this.#forget.register(custody, id);
    return custody;
  }

  model_for(id: string): LanguageModel {
    const model = this.models.get(id) ?? this.host.settings.model;
    if (model) return model;
    const remedy = "Give it a `model`, or call session.set({ model }).";
    throw new DowncityError("MODEL_MISSING", `Agent "${this.host.settings.id}" has no model. ${remedy}`);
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
    const { project, redactor } = this.host;
    const header = { type: "session", format: FORMAT, id, created_at: Date.now(), place: project.place } as const;
    return { ...header, instruction: instruction && redactor.text(instruction) };
  }

  async #create(records: [HeaderRecord, ...SessionRecord[]]): Promise<AgentSession> {
    const custody = this.custody(records[0].id);
    await custody.create(records);
    return this.#session(custody);
  }

  #session(custody: Custody): AgentSession {
    const session = this.#sessions.get(custody) ?? new AgentSession(custody, this);
    this.#sessions.set(custody, session);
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
    await this.#open.get(text_option("id", id))?.deref()?.close();
    this.models.delete(id);
    if (!(await this.#exists(id))) throw await this.not_found(id);
    const lease = await this.scope.lease(session_key(id));
    if (!lease) throw session_locked(id);
    try {
      await task();
      if (this.shared) await Promise.all([inbox_key(id), running_key(id)].map((key) => this.scope.remove(key)));
    } finally {
      await lease.release();
    }
  }
}
