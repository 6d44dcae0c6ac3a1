import type { SessionPage } from "@downcity/plugin-api";
import { invalid_option, is_object, refuse_unknown, text_option } from "@downcity/workspace/checks";
import { DowncityError } from "@downcity/workspace/protocol";
import { type Call, Connection, type RemoteOptions } from "./connection.ts";
import { create_session, type Place } from "./conversation.ts";
import { RemoteSession } from "./session.ts";
import type { AgentInfo, ToolInfo } from "./types.ts";

export interface InWorkspace {
  /** The id of one of the Workspaces that the server offers, or anything with that id. Default: the first. */
  workspace?: string | { readonly id: string } | undefined;
}

export interface RemoteAgentOptions extends RemoteOptions {
  /** Which of the server's Agents. Default: the first. */
  id?: string | undefined;
}

export interface RemoteSessions {
  create(options?: InWorkspace & { id?: string; instruction?: string }): Promise<RemoteSession>;
  get(id: string, options?: InWorkspace): Promise<RemoteSession>;
  list(options?: InWorkspace & { limit?: number; cursor?: string; archived?: boolean }): Promise<SessionPage>;
  archive(id: string, options?: InWorkspace): Promise<void>;
  restore(id: string, options?: InWorkspace): Promise<void>;
  remove(id: string, options?: InWorkspace): Promise<void>;
}

export interface RemoteCall extends InWorkspace {
  name: string;
  input?: unknown;
  /** Approves the call if it needs that. The Agent's own `on_approval`, if it has one, decides instead. */
  approved?: boolean;
  signal?: AbortSignal;
}

/** Any other option is refused: a misspelt `workspace` would send the call to the server's first. */
export function workspace_id(options: InWorkspace = {}): string | undefined {
  if (!is_object(options)) throw invalid_option("options", "an object such as { workspace }", options);
  refuse_unknown("This call", options, ["workspace"]);
  const { workspace } = options as InWorkspace;
  return typeof workspace === "object" ? text_option("workspace.id", workspace?.id) : workspace;
}

/** An Agent on a server. Making one sends nothing. */
export class RemoteAgent {
  readonly #connection: Connection;
  #id: string | undefined;

  constructor(options: RemoteAgentOptions) {
    const { id, ...rest } = options ?? {};
    this.#connection = new Connection(rest);
    this.#id = id === undefined ? id : text_option("id", id);
  }

  readonly sessions: RemoteSessions = {
    create: async ({ workspace, ...body } = {}) => {
      const place = await this.#sessions({ workspace });
      const id = await create_session(this.#connection, place, body);
      return new RemoteSession(this.#connection, place, id);
    },
    get: async (id, options) => {
      const place = await this.#sessions(options);
      await this.#send(place, [text_option("id", id)]);
      return new RemoteSession(this.#connection, place, id);
    },
    list: async ({ workspace, ...query } = {}) => this.#send(await this.#sessions({ workspace }), [], { query }),
    archive: (id, options) => this.#change(id, ["archive"], options, { method: "POST", done_if: "SESSION_ARCHIVED" }),
    restore: (id, options) => this.#change(id, ["restore"], options, { method: "POST" }),
    remove: (id, options) => this.#change(id, [], options, { method: "DELETE", done_if: "SESSION_NOT_FOUND" }),
  };

  /** Its name, model, plugins and Workspaces. */
  async info(): Promise<AgentInfo> {
    return this.#send(await this.#place(), []);
  }

  async list_tools(options?: InWorkspace): Promise<ToolInfo[]> {
    return (await this.#send<{ items: ToolInfo[] }>(await this.#place(options), ["tools"])).items;
  }

  /** Runs a tool without a model. It is never sent twice, and a lost connection aborts it. */
  async call_tool<Output = unknown>(options: RemoteCall): Promise<Output> {
    if (!is_object(options)) throw invalid_option("options", "an object such as { name, input }", options);
    refuse_unknown("A remote call_tool()", options, ["workspace", "name", "input", "approved", "signal"]);
    const { workspace, name, input, approved, signal } = options;
    const call = { method: "POST", body: { input, approved }, signal, once: true } as const;
    const path = ["tools", text_option("name", name)];
    return (await this.#send<{ output: Output }>(await this.#place({ workspace }), path, call)).output;
  }

  async #change(id: string, path: string[], options: InWorkspace | undefined, call: Partial<Call>): Promise<void> {
    await this.#send(await this.#sessions(options), [text_option("id", id), ...path], call);
  }

  #send<Result>(place: Place, path: string[], call: Partial<Call> = {}): Promise<Result> {
    const query = { ...call.query, workspace: place.workspace };
    return this.#connection.json({ ...call, path: [...place.path, ...path], query });
  }

  async #sessions(options?: InWorkspace): Promise<Place> {
    const place = await this.#place(options);
    return { ...place, path: [...place.path, "sessions"] };
  }

  async #place(options?: InWorkspace): Promise<Place> {
    this.#id ??= (await this.#connection.json<{ items: AgentInfo[] }>({ path: ["agents"] })).items[0]?.id;
    if (this.#id === undefined) throw new DowncityError("AGENT_NOT_FOUND", "The server offers no Agent.");
    return { path: ["agents", this.#id], workspace: workspace_id(options) };
  }
}
