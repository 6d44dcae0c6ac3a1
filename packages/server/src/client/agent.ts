import type { CommandInfo, SessionOptions, SessionPage, SessionRef } from "@downcity/plugin-api";
import { invalid_option, is_object, refuse_unknown, text_option } from "@downcity/workspace/checks";
import { DowncityError } from "@downcity/workspace/protocol";
import { type InWorkspace, session_methods, workspace_query } from "./base-session.ts";
import { Connection, type RemoteOptions } from "./connection.ts";
import { Endpoint } from "./endpoint.ts";
import { check_model_name, RemoteSession } from "./session.ts";
import type { AgentInfo, StoredPage, ToolInfo } from "./types.ts";

export interface RemoteAgentOptions extends RemoteOptions {
  /** Which of the server's Agents. Default: the first. */
  id?: string | undefined;
}

export interface RemoteSessions {
  /**
   * `model` is the name of one of the server's text models. Any other gives `MODEL_NOT_FOUND`, even if the Agent knows it.
   * With an `id` of yours, a request that is sent again after a lost answer gives `SESSION_EXISTS`.
   */
  create(options?: InWorkspace & SessionOptions): Promise<RemoteSession>;
  get(id: string, options?: InWorkspace): Promise<RemoteSession>;
  list(
    options?: InWorkspace & {
      limit?: number;
      cursor?: string;
      search?: string;
      archived?: boolean;
      parent?: SessionRef;
    },
  ): Promise<SessionPage>;
  /** The last `limit` (50) messages, or those before the index `before`, also of an archived session. */
  read(id: string, options?: InWorkspace & { limit?: number; before?: number | undefined }): Promise<StoredPage>;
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

/**
 * An Agent on a server. Making one sends nothing, and only a subscription, a watch, a command or an awaited turn holds a
 * connection. Its errors are `DowncityError`s with the server's codes.
 */
export class RemoteAgent {
  readonly #api: Endpoint;
  #id: string | undefined;

  constructor(options: RemoteAgentOptions) {
    const { id, ...rest } = options ?? {};
    this.#api = new Endpoint(new Connection(rest));
    this.#id = id === undefined ? id : text_option("id", id);
  }

  readonly #sessions = session_methods(
    async (options) => (await this.#locate(options)).at(["sessions"]),
    RemoteSession,
  );

  readonly sessions: RemoteSessions = {
    ...this.#sessions,
    create: async (options = {}) => {
      check_model_name(options.model);
      return this.#sessions.create(with_parent_id(options));
    },
    list: async (options = {}) => this.#sessions.list(with_parent_id(options)),
  };

  /** Its name, model, plugins and Workspaces. */
  async info(): Promise<AgentInfo> {
    return (await this.#locate()).send();
  }

  async list_tools(options?: InWorkspace): Promise<ToolInfo[]> {
    return (await this.#locate(options)).items("tools");
  }

  async list_commands(options?: InWorkspace): Promise<CommandInfo[]> {
    return (await this.#locate(options)).items("commands");
  }

  /** Up to 20 paths of the Workspace that hold `search`, best first. Ignored files are left out. A server with `authorize` refuses it. */
  async find_files({ search, ...options }: InWorkspace & { search?: string } = {}): Promise<string[]> {
    return (await this.#locate(options)).at([], { search }).items("files");
  }

  /**
   * Runs a tool without a model. It is never sent twice, and a lost connection aborts it. A tool that asks a question fails
   * with `ANSWER_REQUIRED`, unless the Agent has an `on_question`.
   */
  async call_tool<Output = unknown>(options: RemoteCall): Promise<Output> {
    if (!is_object(options)) throw invalid_option("options", "an object such as { name, input }", options);
    refuse_unknown("A remote call_tool()", options, ["workspace", "name", "input", "approved", "signal"]);
    const { workspace, name, input, approved, signal } = options;
    const tool = (await this.#locate({ workspace })).at(["tools", text_option("name", name)]);
    const call = { method: "POST", body: { input, approved }, signal, once: true } as const;
    return (await tool.send<{ output: Output }>(call)).output;
  }

  async #locate(options?: InWorkspace): Promise<Endpoint> {
    this.#id ??= (await this.#api.items<AgentInfo>("agents"))[0]?.id;
    if (this.#id === undefined) throw new DowncityError("AGENT_NOT_FOUND", "The server offers no Agent.");
    return this.#api.at(["agents", this.#id], workspace_query(options));
  }
}

function with_parent_id<Options extends { parent?: SessionRef }>(options: Options): Options {
  const { parent } = options;
  return typeof parent === "object" ? { ...options, parent: text_option("parent.id", parent?.id) } : options;
}
