import type { Agent } from "@downcity/host";
import { count_logs, mark_of, marked_id } from "@downcity/records";
import { DowncityError, type StorageScope, type WorkspaceLike } from "@downcity/workspace/protocol";
import { offered } from "../errors.ts";
import { check_workspaces, type Workspaces } from "../options.ts";
import type { EventStream, EventStreams } from "../streams/event-stream.ts";
import type { UserLimits, Work } from "./limits.ts";
import type { WorkspacePool } from "./workspace-pool.ts";

export interface AccessParts {
  readonly streams: EventStreams;
  readonly limits: UserLimits;
  readonly pool: WorkspacePool;
}

/** A served Agent or Group. */
interface Served {
  readonly workspaces: Workspaces;
  readonly agent?: Agent;
}

/**
 * What one request may reach and use. Routes get Workspaces, streams and sessions' ids only from here, so none can
 * forget whose request it is. With a token there is no user, and no user's limit.
 */
export class Access implements Disposable {
  readonly user: string | undefined;
  /** What the ids of the user's sessions end with. */
  readonly mark: string | undefined;
  readonly #parts: AccessParts;
  /** The ids of the Workspaces that were made for the user, and must not be left while the request uses them. */
  readonly #used: string[] = [];
  #end_reservation: (() => void) | undefined;

  static async of(user: string | undefined, parts: AccessParts): Promise<Access> {
    return new Access(user, await mark_of(user), parts);
  }

  private constructor(user: string | undefined, mark: string | undefined, parts: AccessParts) {
    this.user = user;
    this.mark = mark;
    this.#parts = parts;
  }

  /** The id of the session or chat that the client means. It is never that of another user's. */
  session_id(given: string): string {
    return marked_id(this.mark, given);
  }

  /** All that the user can choose among. To enter one, get it from `workspace`. */
  async workspaces({ workspaces }: Served): Promise<readonly WorkspaceLike[]> {
    if (typeof workspaces !== "function") return workspaces;
    const made = [await workspaces(this.user as string)].flat();
    try {
      return check_workspaces(made);
    } catch (cause) {
      // The fault is the server's, not the request's.
      throw new Error("The `workspaces` function returned something other than Workspaces.", { cause });
    }
  }

  /** The first, if no id is given. What a client sends is only compared with ids, and never used as a path. */
  async workspace(served: Served, id: string | undefined): Promise<WorkspaceLike> {
    const all = await this.workspaces(served);
    const given = all.find((each) => id === undefined || each.id === id);
    if (!given) {
      const message = `The server has no Workspace${id === undefined ? "" : ` "${id}"`} for this.`;
      throw new DowncityError("WORKSPACE_NOT_FOUND", `${message} ${offered(all.map((each) => each.id))}`);
    }
    if (typeof served.workspaces !== "function") return given;
    const workspace = this.#parts.pool.use(served, given, this.user as string);
    this.#used.push(workspace.id);
    return workspace;
  }

  /** For a request that acts before it answers with a stream. If it can have none, it is refused now. */
  reserve_stream(): void {
    const { streams, limits } = this.#parts;
    this.#end_reservation = limits.open_stream(this.user, streams.reserve());
  }

  /** A response of events that lasts until `produce` returns or throws, or `until` aborts. */
  stream(until: AbortSignal, produce: (stream: EventStream) => Promise<void>): Response {
    const { streams, limits, pool } = this.#parts;
    this.#free_reserved();
    const counted = limits.open_stream(this.user, pool.hold(this.#used));
    try {
      return streams.respond(until, async (stream) => {
        stream.signal.addEventListener("abort", counted);
        await produce(stream);
      });
    } catch (error) {
      counted();
      throw error;
    }
  }

  /** Starts what may call a model or a tool, unless the user has too much running. Without `work`, it ends with `start`. */
  work<Result>(work: Work | undefined, start: () => Promise<Result>): Promise<Result> {
    const { limits, pool } = this.#parts;
    return limits.start_work(this.user, work, () => pool.hold(this.#used), start);
  }

  /** Creates a session or a chat in `scope`, unless the user has too many there. */
  create<Result>(scope: StorageScope, create: () => Promise<Result>): Promise<Result> {
    return this.#parts.limits.create_session(this.user, () => count_logs(scope, this.mark), create);
  }

  [Symbol.dispose](): void {
    this.#free_reserved();
    for (const id of this.#used.splice(0)) this.#parts.pool.release(id);
  }

  #free_reserved(): void {
    this.#end_reservation?.();
    this.#end_reservation = undefined;
  }
}
