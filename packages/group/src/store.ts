import {
  check_owner,
  folder_key,
  type LogHead,
  list_logs,
  mark_of,
  marked_id,
  OpenLogs,
  Project,
  parse_records,
  SUFFIX,
  session_key,
  title_of,
  WorkspaceLog,
  with_log_closed,
} from "@downcity/records";
import { finish_all, ignore } from "@downcity/support";
import { Redactor } from "@downcity/support/secrets";
import { invalid_option, refuse_unknown, text_option } from "@downcity/workspace/checks";
import { message_of, type WorkspaceLike } from "@downcity/workspace/protocol";
import { is_archived } from "./archive.ts";
import { ChatController, type Opening } from "./chat/controller.ts";
import { belongs_in, check_place, has_archived, session_archived, session_not_found } from "./chat/errors.ts";
import type { ChatJournal } from "./chat/journal.ts";
import type { ChatRecord } from "./chat/records.ts";
import { ChatSession } from "./chat/session.ts";
import { ChatState } from "./chat/state.ts";
import { type GroupContext, member_scope } from "./context.ts";
import { remove_chat } from "./folder.ts";
import { withdraw } from "./members/withdraw.ts";
import { ChatRescuer } from "./rescuer.ts";
import { export_chat, import_chat } from "./transfer.ts";
import type {
  GroupMessage,
  GroupSession,
  GroupSessionPage,
  GroupSessionSummary,
  GroupSessions,
  ListGroupSessions,
  OpenGroupSession,
  StoredGroupSession,
} from "./types.ts";

/** A Group's sessions. Its own is the one that has the Group's id. */
export class ChatStore implements GroupSessions {
  readonly #group: GroupContext;
  readonly #open = new OpenLogs<ChatController>();
  readonly #sessions = new WeakMap<ChatController, ChatSession>();
  readonly #rescuer: ChatRescuer | undefined;

  constructor(group: GroupContext) {
    this.#group = group;
    if (!group.settings.storage.shared) return;
    this.#rescuer = new ChatRescuer(group, async (id, workspace) => {
      const { controller } = await this.#opened(id, workspace, await project_of(workspace), "restore");
      await controller.rescue();
    });
  }

  async create(options: Parameters<GroupSessions["create"]>[0]): Promise<GroupSession> {
    const project = await project_of(options?.workspace);
    refuse_unknown("create()", options, ["workspace", "id", "user"]);
    const { workspace, user, id = crypto.randomUUID() } = options;
    if (text_option("id", id) === this.#group.settings.id) {
      throw invalid_option("id", "other than the Group's, which sessions.self() uses", id);
    }
    const own_id = marked_id(await mark_of(user), id);
    await check_owner({ id: own_id, user });
    if (await has_archived(this.#group, own_id)) throw session_archived(own_id, "SESSION_EXISTS");
    return this.#opened(own_id, workspace, project, { user });
  }

  async self(options: OpenGroupSession): Promise<GroupSession> {
    const session = await this.#restore(this.#group.settings.id, options, "either");
    if (options.resume !== false) await this.start_jobs(options.workspace);
    return session;
  }

  /** Has the members that have jobs in the Workspace of the Group's own session enter it, as nothing else would. */
  async start_jobs(workspace: WorkspaceLike): Promise<void> {
    const { settings, workspaces, scope } = this.#group;
    this.#rescuer?.add(workspace);
    // A member that cannot enter has failed by itself: the chat and the other members go on.
    const log = new WorkspaceLog(scope, new Redactor(workspace), settings);
    for (const agent of settings.members) {
      await workspaces
        .enter_for_jobs(agent, workspace, this.#group.signal)
        .catch((error) => log.write("error", `The jobs of member "${agent.id}" cannot run: ${message_of(error)}`));
    }
    await log.flush();
  }

  /** After the roster has changed: ends the turns of the members that were taken out, in every chat. */
  async dismiss(agent_ids: readonly string[]): Promise<void> {
    await finish_all(this.#open.all().map(({ members }) => members.follow_roster()));
    for (const agent_id of agent_ids) {
      for (const { name } of await member_scope(this.#group, agent_id).list(folder_key())) {
        await withdraw(this.#group, agent_id, name.slice(0, -SUFFIX.length));
      }
    }
  }

  forget(workspace_id: string): void {
    this.#rescuer?.forget(workspace_id);
  }

  async get(id: string, options: Parameters<GroupSessions["get"]>[1]): Promise<GroupSession> {
    const { user, ...rest } = options ?? {};
    return this.#restore(marked_id(await mark_of(user), id), rest, "restore");
  }

  async list(options: ListGroupSessions = {}): Promise<GroupSessionPage> {
    refuse_unknown("list()", options, ["workspace", "kind", "limit", "cursor", "search", "user", "archived"]);
    const { workspace, kind } = options;
    if (![undefined, "project", "self"].includes(kind)) throw invalid_option("kind", '"project" or "self"', kind);
    const project = workspace && (await project_of(workspace));
    if (workspace) this.#rescuer?.add(workspace);
    const folder = folder_key(options.archived, await mark_of(options.user));
    return list_logs(this.#group.scope, folder, options, async (head: LogHead<ChatRecord>) => {
      const summary = this.#summarise(head);
      if (kind && summary.kind !== kind) return undefined;
      const [header] = head.records ?? [];
      // One that cannot be read is listed everywhere. Opening it says what is wrong.
      if (!project || header?.type !== "group_session") return summary;
      return (await belongs_in({ ...this.#group, workspace, project }, header)) ? summary : undefined;
    });
  }

  async archive(given: string, options: StoredGroupSession): Promise<void> {
    const { id, archived } = await this.#find(given, options);
    if (archived) throw session_archived(id);
    await this.#put_away(id, options.workspace, () => this.#group.scope.move(session_key(id), session_key(id, true)));
  }

  async restore(given: string, options: StoredGroupSession): Promise<void> {
    const { id, archived } = await this.#find(given, options);
    if (archived) await this.#group.scope.move(session_key(id, true), session_key(id));
  }

  async remove(given: string, options: StoredGroupSession): Promise<void> {
    const { id, archived } = await this.#find(given, options);
    const remove = () => remove_chat(this.#group.folder, id, archived);
    await (archived ? remove() : this.#put_away(id, options.workspace, remove));
  }

  /** The messages of a project chat, archived or not, as they are stored. */
  async read(given: string, options: StoredGroupSession): Promise<GroupMessage[]> {
    const { id, archived } = await this.#find(given, options);
    const lines = (await this.#group.scope.read(session_key(id, archived)))?.records ?? [];
    const state = new ChatState();
    for (const record of parse_records<ChatRecord>(lines, `group session "${id}"`)) state.apply(record);
    return state.messages;
  }

  /** The chats that this process holds. */
  get open(): ChatJournal[] {
    return this.#open.all().map(({ journal }) => journal);
  }

  async export(id: string, options: { workspace: WorkspaceLike }): Promise<string[]> {
    await this.get(id, { ...options, resume: false });
    return export_chat(this.#group, id);
  }

  async import(records: readonly string[], options: { workspace: WorkspaceLike }): Promise<GroupSession> {
    const project = await project_of(options?.workspace);
    refuse_unknown("import()", options, ["workspace"]);
    this.#group.signal.throwIfAborted();
    const { workspace } = options;
    const id = await import_chat(this.#group, records, { workspace_id: workspace.id, place: project.place });
    return this.#opened(id, workspace, project, "restore");
  }

  close(): Promise<void> {
    const closing = this.#open.all().map((controller) => controller.close());
    return finish_all([...closing, Promise.resolve(this.#rescuer?.stop())]);
  }

  async #find(given: string, options: StoredGroupSession) {
    const project = await project_of(options?.workspace);
    refuse_unknown("This call", options, ["workspace", "user"]);
    this.#group.signal.throwIfAborted();
    const id = marked_id(await mark_of(options.user), text_option("id", given));
    return { id, archived: await is_archived({ ...this.#group, id, workspace: options.workspace, project }) };
  }

  /** Stops a chat, whichever host runs it, and changes its log while nobody writes that. */
  async #put_away(id: string, workspace: WorkspaceLike, change: () => Promise<void>): Promise<void> {
    const { scope, settings } = this.#group;
    const close = async () => {
      const session = await this.get(id, { workspace, resume: false }).catch(ignore);
      await session?.stop();
      await session?.close();
    };
    const log = { scope, id, what: `group session "${id}"`, shared: settings.storage.shared === true };
    await with_log_closed({ ...log, close, not_found: async () => session_not_found(id) }, change);
  }

  async #restore(id: string, options: OpenGroupSession, how: Opening): Promise<GroupSession> {
    const project = await project_of(options?.workspace);
    refuse_unknown("Opening a session", options, ["workspace", "resume"]);
    return this.#opened(text_option("id", id), options.workspace, project, how, options.resume !== false);
  }

  async #opened(
    id: string,
    workspace: WorkspaceLike,
    project: Project,
    how: Opening,
    resume = false,
  ): Promise<ChatSession> {
    const redactor = new Redactor(workspace);
    const log = new WorkspaceLog(this.#group.scope, redactor, this.#group.settings);
    const context = { ...this.#group, id, workspace, project, redactor, log };
    const known = this.#open.get(id);
    const controller = known ?? this.#open.add(id, new ChatController(context));
    try {
      await controller.open(how);
    } catch (error) {
      // The object is bound to this Workspace, which may be the very thing that was wrong.
      if (!known) this.#open.delete(id);
      if (known && this.#open.get(id) !== known) return this.#opened(id, workspace, project, how, resume);
      throw error;
    }
    if (known) await check_place(controller.journal.state, context);
    this.#rescuer?.add(workspace);
    if (resume) await controller.resume();
    const session = this.#sessions.get(controller) ?? new ChatSession(context, controller);
    this.#sessions.set(controller, session);
    return session;
  }

  #summarise({ id, updated_at, records }: LogHead<ChatRecord>): GroupSessionSummary {
    const { settings } = this.#group;
    const header = records?.find((record) => record.type === "group_session");
    const first = records?.find((record) => record.type === "input")?.message.text ?? "";
    const own = id === settings.id;
    return {
      id,
      kind: own ? "self" : "project",
      title: own ? settings.name : header ? title_of(first) : "(unreadable)",
      workspace_id: header?.workspace_id ?? "",
      workspace_path: header?.place.path ?? "",
      created_at: header?.created_at ?? updated_at,
      updated_at,
    };
  }
}

function project_of(workspace: WorkspaceLike): Promise<Project> {
  if (typeof workspace?.sibling === "function") return Project.of(workspace);
  throw invalid_option("workspace", "a Workspace", workspace);
}
