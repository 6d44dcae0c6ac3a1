import type { AgentConnection, ClientCapabilities } from "@agentclientprotocol/sdk";
import type { Agent, EnteredWorkspace } from "@downcity/host";
import type { Session } from "@downcity/plugin-api";

/** One session, as one client has it open. */
export interface SessionContext {
  readonly agent: Agent;
  readonly session: Session;
  readonly entered: EnteredWorkspace;
  /** The Workspace's folder as the client spells it. */
  readonly root: string;
  readonly connection: AgentConnection;
  readonly capabilities: ClientCapabilities;
  readonly max_output_bytes: number;
}
