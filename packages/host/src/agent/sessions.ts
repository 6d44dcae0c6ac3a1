import type { SessionOptions, SessionPage } from "@downcity/plugin-api";
import { refuse_unknown } from "@downcity/workspace/checks";
import type { WorkspaceLike } from "@downcity/workspace/protocol";
import type { AgentSession } from "../session/session.ts";
import type { SessionListOptions } from "../session/store.ts";
import type { Workspaces } from "./workspaces.ts";

export interface InWorkspace {
  workspace: WorkspaceLike;
}

export interface AgentSessions {
  create(options: InWorkspace & SessionOptions): Promise<AgentSession>;
  /** Takes no lock: any process can read a session. The first prompt does. */
  get(id: string, options: InWorkspace): Promise<AgentSession>;
  list(options: InWorkspace & SessionListOptions): Promise<SessionPage>;
  /** Closes the session, and takes it out of the list. */
  archive(id: string, options: InWorkspace): Promise<void>;
  restore(id: string, options: InWorkspace): Promise<void>;
  /** Deletes a session, archived or not, and its children, for good. */
  remove(id: string, options: InWorkspace): Promise<void>;
  /** The session's log, a line of JSON for each record. */
  export(id: string, options: InWorkspace): Promise<string[]>;
  /** The same lines one at a time, for a session whose attachments would not fit in memory. */
  export_stream(id: string, options: InWorkspace): AsyncIterable<string>;
  /** Stores an exported session under its own id, as a session of this Workspace's project. */
  import(records: readonly string[] | AsyncIterable<string>, options: InWorkspace): Promise<AgentSession>;
}

export function agent_sessions(workspaces: Workspaces): AgentSessions {
  const store = async (options: InWorkspace) => (await workspaces.enter(options?.workspace)).sessions;
  const only_workspace = (method: string, options: InWorkspace) => {
    if (options) refuse_unknown(`sessions.${method}()`, options, ["workspace"]);
    return store(options);
  };
  return {
    create: async (options) => (await store(options)).create(options),
    get: async (id, options) => (await only_workspace("get", options)).get(id),
    list: async (options) => (await store(options)).list(options),
    archive: async (id, options) => (await only_workspace("archive", options)).archive(id),
    restore: async (id, options) => (await only_workspace("restore", options)).restore(id),
    remove: async (id, options) => (await only_workspace("remove", options)).remove(id),
    export: async (id, options) => Array.fromAsync((await only_workspace("export", options)).export(id)),
    async *export_stream(id, options) {
      yield* (await only_workspace("export_stream", options)).export(id);
    },
    import: async (records, options) => (await only_workspace("import", options)).import(records),
  };
}
