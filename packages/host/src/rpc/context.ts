import type { AgentConnection, ClientCapabilities } from "@agentclientprotocol/sdk";
import type { AgentWorkspace } from "../agent/agent-workspace.ts";
import type { AgentSession } from "../session/session.ts";

/** One session, as one client has it open. */
export interface ThreadContext {
  readonly session: AgentSession;
  readonly inside: AgentWorkspace;
  /** The Workspace's folder as the client spells it. */
  readonly root: string;
  readonly connection: AgentConnection;
  readonly capabilities: ClientCapabilities;
  readonly max_output_bytes: number;
}
