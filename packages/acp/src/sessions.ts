import type {
  AgentConnection,
  ClientCapabilities,
  ListSessionsRequest,
  ListSessionsResponse,
  NewSessionRequest,
  NewSessionResponse,
  PromptRequest,
  PromptResponse,
  ResumeSessionRequest,
  ResumeSessionResponse,
} from "@agentclientprotocol/sdk";
import { host_of } from "@downcity/host";
import { finish_all } from "@downcity/support";
import { invalid_option } from "@downcity/workspace/checks";
import { DowncityError, is_downcity_error, message_of } from "@downcity/workspace/protocol";
import { EditorServers } from "./editor-servers.ts";
import type { AcpSettings } from "./options.ts";
import { find_workspace, require_workspace } from "./paths.ts";
import { ClientSession } from "./session.ts";

/** The sessions that one client has open. */
export class ClientSessions {
  capabilities: ClientCapabilities = {};
  readonly #settings: AcpSettings;
  readonly #connection: AgentConnection;
  readonly #open = new Map<string, ClientSession>();
  readonly #servers: EditorServers;

  constructor(settings: AcpSettings, connection: AgentConnection) {
    this.#settings = settings;
    this.#connection = connection;
    this.#servers = new EditorServers(settings.agent, settings.mcp_plugin);
  }

  async create(request: NewSessionRequest): Promise<NewSessionResponse> {
    const attached = await this.#attach(request);
    attached.greet();
    return { sessionId: attached.session.id };
  }

  async open(request: ResumeSessionRequest, { replay }: { replay: boolean }): Promise<ResumeSessionResponse> {
    const attached = await this.#attach(request, request.sessionId);
    if (replay) await attached.replay();
    attached.greet();
    return {};
  }

  async prompt({ sessionId, prompt }: PromptRequest, signal: AbortSignal): Promise<PromptResponse> {
    const attached = this.#open.get(sessionId);
    if (attached) return { stopReason: await attached.prompt(prompt, signal) };
    throw new DowncityError("SESSION_NOT_FOUND", `Session "${sessionId}" is not open. Load it, or make a new one.`);
  }

  cancel(id: string): void {
    this.#open.get(id)?.cancel();
  }

  /** A page ends with its Workspace, so a cursor is a Workspace's number and that Workspace's own cursor. */
  async list({ cwd, cursor }: ListSessionsRequest): Promise<ListSessionsResponse> {
    const { agent, workspaces: all } = this.#settings;
    const workspaces = cwd ? [(await find_workspace(all, cwd))?.workspace ?? []].flat() : all;
    const [, first, within] = /^(\d+):(.*)$/s.exec(cursor || "0:") ?? [];
    if (first === undefined) throw invalid_option("cursor", "the `nextCursor` of an earlier page", cursor);
    for (const [index, workspace] of workspaces.entries()) {
      if (index < Number(first)) continue;
      const page = await agent.sessions.list({ workspace, cursor: (index === Number(first) && within) || undefined });
      if (page.items.length === 0) continue;
      const sessions = page.items.map(({ id, title, updated_at }) => ({
        sessionId: id,
        cwd: cwd || workspace.path,
        title: title || null,
        updatedAt: new Date(updated_at).toISOString(),
      }));
      if (page.next_cursor) return { sessions, nextCursor: `${index}:${page.next_cursor}` };
      return index + 1 < workspaces.length ? { sessions, nextCursor: `${index + 1}:` } : { sessions };
    }
    return { sessions: [] };
  }

  async close(id: string): Promise<void> {
    const attached = this.#open.get(id);
    this.#open.delete(id);
    await attached?.finish();
    await this.#servers.set(id, []);
  }

  /** The request names no folder, so this deletes the open session with that id, or else the first one found. */
  async remove(id: string): Promise<void> {
    const { agent, workspaces } = this.#settings;
    const open_in = this.#open.get(id)?.workspace;
    await this.close(id);
    for (const workspace of open_in ? [open_in] : workspaces) {
      try {
        return await agent.sessions.remove(id, { workspace });
      } catch (error) {
        if (!is_downcity_error(error, "SESSION_NOT_FOUND")) throw error;
      }
    }
  }

  close_all(): Promise<void> {
    return finish_all([...this.#open.values()].map((attached) => attached.session.close())).finally(() =>
      this.#servers.close(),
    );
  }

  /** With no `id`, the session is a new one. It opens even if its MCP servers cannot be connected. */
  async #attach(
    { cwd, mcpServers = [] }: Omit<ResumeSessionRequest, "sessionId">,
    id?: string,
  ): Promise<ClientSession> {
    const attached = await this.#open_session(cwd, id);
    await this.#servers.set(attached.session.id, mcpServers).catch((error) => {
      const names = mcpServers.map(({ name }) => name).join(", ");
      attached.warnings.push(`The editor's MCP servers (${names}) are not connected. ${message_of(error)}`);
    });
    return attached;
  }

  async #open_session(cwd: string, id: string | undefined): Promise<ClientSession> {
    const { agent, workspaces, max_output_bytes } = this.#settings;
    const connection = this.#connection;
    const { workspace, root } = await require_workspace(workspaces, cwd);
    const entered = await host_of(agent).enter(workspace);
    const session = await (id === undefined ? entered.sessions.create() : entered.sessions.get(id));
    const { title } = await session.info();
    const known = this.#open.get(session.id);
    if (known?.session === session) return known;
    if (known) await this.close(session.id);
    if (connection.signal.aborted) {
      await session.close();
      throw connection.signal.reason;
    }
    const { capabilities } = this;
    const context = { agent, session, entered, root, connection, capabilities, max_output_bytes };
    const attached = new ClientSession(context, title);
    this.#open.set(session.id, attached);
    return attached;
  }
}
