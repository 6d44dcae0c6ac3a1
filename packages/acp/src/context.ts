import type { AgentConnection, ClientCapabilities } from "@agentclientprotocol/sdk";
import type { EnteredWorkspace } from "@downcity/host";
import type { AgentSession } from "@downcity/host/session";

/** One session, as one client has it open. */
export interface ThreadContext {
  readonly session: AgentSession;
  readonly inside: EnteredWorkspace;
  /** The Workspace's folder as the client spells it. */
  readonly root: string;
  readonly connection: AgentConnection;
  readonly capabilities: ClientCapabilities;
  readonly max_output_bytes: number;
}
