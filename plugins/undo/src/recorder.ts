import {
  type CallContext,
  DowncityError,
  type EnterContext,
  is_downcity_error,
  message_of,
  type SessionContext,
  type ToolCall,
} from "@downcity/plugin-api";
import type { Options } from "./options.ts";
import type { Project } from "./project.ts";
import type { Owner } from "./store/history.ts";
import { from_text } from "./tree/paths.ts";

/** A turn that has made a call which can change files. */
interface WorkingTurn extends Owner {
  since: number;
  claim?: string;
  /** The user has been told that a snapshot failed. */
  has_failed?: boolean;
}

/** A call under way. `claim` is undefined if its snapshot failed. */
interface WorkingCall {
  session_id: string;
  turn: WorkingTurn;
  claim: Promise<string | undefined>;
}

/** Takes a snapshot before and after each call that can change files, so that the difference is that call's. */
export class Recorder {
  readonly #context: EnterContext<Options>;
  readonly #leaving = new AbortController();
  readonly #turns = new Map<string, WorkingTurn>();
  readonly #calls = new Map<string, WorkingCall>();
  #project: Promise<Project> | undefined;
  #preparing: Promise<void> | undefined;

  constructor(context: EnterContext<Options>) {
    this.#context = context;
  }

  /** SQLite and the rest load on first use, as many runs never start a turn. */
  project(): Promise<Project> {
    const { policy, workspace_id } = this.#context;
    const open = async () => {
      if (policy) return (await import("./project.ts")).Project.open(this.#context, policy);
      throw new Error(`Workspace "${workspace_id}" is no folder on this machine`);
    };
    this.#project ??= open().catch((cause) => {
      this.#project = undefined;
      throw this.#unavailable(cause);
    });
    return this.#project;
  }

  /** The project, for a prompt or a command. A session with no messages must not get the turns of a removed one of its id. */
  async project_for({ session, session_id }: SessionContext): Promise<Project> {
    const project = await this.project();
    // Usage is the quicker to read, but not every model reports it.
    const is_new = async () => !(await session.info()).usage.total_tokens && (await session.messages()).length === 0;
    if (project.history.has_turns(session_id) && (await is_new()))
      await project.locked(() => project.history.drop_session(session_id));
    return project;
  }

  /** Scans the project while the model thinks. If that fails, so will the first call's scan, which tells the user. */
  prepare(): void {
    this.#preparing ??= this.project()
      .then((project) => project.prepare(this.#leaving.signal))
      .catch(() => {})
      .finally(() => (this.#preparing = undefined));
  }

  async begin_call(call: ToolCall, context: CallContext): Promise<void> {
    const { session_id = "" } = context;
    if (this.#calls.has(key_of(context))) return;
    const turn = await this.#turn_of(context);
    if (!turn) return;
    // Only the built-in tools are known to change nothing but the paths that they name.
    const paths = call.source === "workspace" && call.paths.length > 0 ? call.paths.map(from_text) : undefined;
    const claim = this.#record(turn, context, async (project) => {
      const owner = { session_id: turn.session_id, turn_id: turn.turn_id, since: turn.since };
      let file: string | undefined;
      await project.scan_then(() => {
        turn.claim ??= project.claims.add({ ...owner, span: "turn" });
        file = project.claims.add({ ...owner, span: "call", paths });
      });
      return file;
    });
    this.#calls.set(key_of(context), { session_id, turn, claim });
    await claim;
  }

  end_call(context: CallContext): Promise<void> {
    return this.#end_call(key_of(context), context);
  }

  /** Ends the calls of a session that `after_tool` never saw, because an earlier plugin's hook failed. */
  async end_calls(context: CanShow & { session_id: string }): Promise<void> {
    for (const [key, { session_id }] of this.#calls)
      if (session_id === context.session_id) await this.#end_call(key, context);
  }

  /** Returns the turn, if it may have changed something and is no part of a parent's. */
  async end_turn(turn_id: string, context: CanShow): Promise<Owner | undefined> {
    const turn = this.#turns.get(turn_id);
    this.#turns.delete(turn_id);
    for (const [key, call] of this.#calls) if (call.turn === turn) await this.#end_call(key, context);
    if (!turn?.claim) return undefined;
    await this.#release(turn, turn.claim, context);
    return turn;
  }

  async close(): Promise<void> {
    this.#leaving.abort();
    const context = { show: async ({ markdown }: { markdown: string }) => this.#context.logger.warn(markdown) };
    for (const turn_id of this.#turns.keys()) await this.end_turn(turn_id, context);
    await this.#preparing;
    await (await this.#project?.catch(() => undefined))?.close();
  }

  async #end_call(key: string, context: CanShow): Promise<void> {
    const call = this.#calls.get(key);
    this.#calls.delete(key);
    const claim = await call?.claim;
    if (call && claim) await this.#release(call.turn, claim, context);
  }

  async #release(turn: WorkingTurn, claim: string, context: CanShow): Promise<void> {
    await this.#record(turn, context, (project) => project.scan_then());
    // Only once the scan is stored: after a crash, the claim tells the next scan whose the changes are.
    (await this.project()).claims.remove(claim);
  }

  /** A call goes on without its snapshot, as it would with undo turned off, and the user is told. */
  async #record<Result>(turn: WorkingTurn, { show }: CanShow, work: (project: Project) => Promise<Result>) {
    try {
      const project = await this.project();
      return await work(project).catch((cause) => Promise.reject(this.#unavailable(cause)));
    } catch (error) {
      if (!turn.has_failed) await show({ markdown: `This turn may not be undone in full. ${message_of(error)}` });
      turn.has_failed = true;
      return undefined;
    }
  }

  /** The running turn of the topmost session, which owns its children's changes too. */
  async #turn_of({ session, parent_session_id, sessions }: CallContext): Promise<WorkingTurn | undefined> {
    let turn_id = (await session?.active_turn())?.id;
    let session_id = session?.id;
    for (let id = parent_session_id; id !== undefined; ) {
      const parent = await sessions.get(id);
      turn_id = (await parent.active_turn())?.id ?? turn_id;
      session_id = id;
      id = (await parent.info()).parent;
    }
    if (session_id === undefined || turn_id === undefined) return undefined;
    const turn = this.#turns.get(turn_id) ?? { session_id, turn_id, since: Date.now() };
    this.#turns.set(turn_id, turn);
    return turn;
  }

  #unavailable(cause: unknown): DowncityError {
    if (is_downcity_error(cause, "STORAGE_BUSY")) return cause;
    const remedy = `If the disk has room and it goes on failing, delete ${this.#context.data_path} to start afresh.`;
    return new DowncityError("UNDO_UNAVAILABLE", `Undo has no snapshot: ${message_of(cause)}. ${remedy}`, { cause });
  }
}

type CanShow = Pick<CallContext, "show">;

const key_of = ({ session_id, call_id }: CallContext) => `${session_id} ${call_id}`;
