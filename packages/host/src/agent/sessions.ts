import type { SessionOptions, SessionPage } from "@downcity/plugin-api";
import { mark_of, marked_id } from "@downcity/records";
import { refuse_unknown } from "@downcity/workspace/checks";
import type { WorkspaceLike } from "@downcity/workspace/protocol";
import type { AgentSession } from "../session/session.ts";
import type { SessionListOptions } from "../session/store.ts";
import type { Workspaces } from "./workspaces.ts";

export interface InWorkspace {
  workspace: WorkspaceLike;
}

interface FindSession extends InWorkspace {
  /** Finds only this user's sessions, by their whole id or by the `id` that they were created with. */
  user?: string | undefined;
}

/** An Agent's sessions. Each method takes the Workspace, and enters it if need be. */
export interface AgentSessions {
  create(options: InWorkspace & SessionOptions): Promise<AgentSession>;
  /** Opens a session. Any process can, since only a prompt or other work takes its lock. */
  get(id: string, options: FindSession): Promise<AgentSession>;
  /** A page of sessions, most recently written first. Children are listed only with `parent`. */
  list(options: InWorkspace & SessionListOptions): Promise<SessionPage>;
  /** Closes the session, and takes it out of the list. A turn that waits for the user is stopped only on shared storage. */
  archive(id: string, options: FindSession): Promise<void>;
  /** Puts an archived session back in the list. */
  restore(id: string, options: FindSession): Promise<void>;
  /** Deletes a session, archived or not, and its children, for good. */
  remove(id: string, options: FindSession): Promise<void>;
  /** The session's log, a line of JSON for each record. With `import`, it moves a session to other storage or another project. */
  export(id: string, options: FindSession): Promise<string[]>;
  /** The same lines one at a time, for a session whose attachments would not fit in memory. */
  export_stream(id: string, options: FindSession): AsyncIterable<string>;
  /** Stores an exported session under its own id, as a session of this Workspace's project. */
  import(records: readonly string[] | AsyncIterable<string>, options: InWorkspace): Promise<AgentSession>;
}

export function agent_sessions(workspaces: Workspaces): AgentSessions {
  const store = async (options: InWorkspace) => (await workspaces.enter(options?.workspace)).sessions;
  const find = async (method: string, id: string, options: FindSession) => {
    if (options) refuse_unknown(`sessions.${method}()`, options, ["workspace", "user"]);
    return [await store(options), marked_id(await mark_of(options.user), id)] as const;
  };
  async function* export_stream(id: string, options: FindSession, method = "export_stream") {
    const [sessions, found] = await find(method, id, options);
    yield* sessions.export(found);
  }
  return {
    create: async (options) => (await store(options)).create(options),
    get: (id, options) => find("get", id, options).then(([sessions, id]) => sessions.get(id)),
    list: async (options) => (await store(options)).list(options),
    archive: (id, options) => find("archive", id, options).then(([sessions, id]) => sessions.archive(id)),
    restore: (id, options) => find("restore", id, options).then(([sessions, id]) => sessions.restore(id)),
    remove: (id, options) => find("remove", id, options).then(([sessions, id]) => sessions.remove(id)),
    export: (id, options) => Array.fromAsync(export_stream(id, options, "export")),
    export_stream,
    async import(records, options) {
      if (options) refuse_unknown("sessions.import()", options, ["workspace"]);
      return (await store(options)).import(records);
    },
  };
}
