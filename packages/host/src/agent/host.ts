// How a Group, the server and the other packages that are built on the host reach into an Agent.
import type { Logger } from "@downcity/plugin-api";
import type { Redactor } from "@downcity/support/secrets";
import { invalid_option } from "@downcity/workspace/checks";
import type { JsonValue, StorageScope, ToolDisplay, WorkspaceLike } from "@downcity/workspace/protocol";
import type { ModelNames } from "../model/names.ts";
import type { SessionStore } from "../session/store.ts";
import type { DirectCall } from "../tools/direct.ts";
import type { SessionSettings } from "../turn/context.ts";

/** One Agent's Workspaces. */
export interface AgentHost {
  /** The models that its sessions can choose by name. */
  readonly models: ModelNames;
  /** Whether the Agent lives, and takes on work that nobody in this process has asked for. */
  readonly runs_jobs: boolean;
  /** `origin` is the instance that `workspace` is a sibling of, if a Group made it. */
  enter(workspace: WorkspaceLike, origin?: WorkspaceLike): Promise<EnteredWorkspace>;
  /** The instance with this id that the Agent has entered, if any. */
  held(id: string): WorkspaceLike | undefined;
  /** Whether leaving the Workspace with this id would stop a turn or a command, or keep a job from running. */
  is_busy(id: string): boolean;
  /** Whether a sibling that a Group made has become the Agent's own. */
  has_adopted(sibling: WorkspaceLike): boolean;
  /** Whether the Agent has scheduled jobs in a Workspace, which this does not enter. */
  has_jobs(workspace: WorkspaceLike): Promise<boolean>;
}

/** One Agent in one Workspace. */
export interface EnteredWorkspace {
  readonly workspace: WorkspaceLike;
  readonly settings: SessionSettings;
  readonly redactor: Redactor;
  readonly logger: Logger;
  /** Aborts when the Agent leaves. */
  readonly signal: AbortSignal;
  readonly sessions: SessionStore;

  /** Sessions that run here and are kept elsewhere, as a Group's members' are. They close when the Agent leaves. */
  open_store(scope: StorageScope, shared?: boolean): SessionStore;
  close_store(store: SessionStore): Promise<void>;
  call_tool(call: DirectCall): Promise<JsonValue>;
  is_read_only(tool: string): boolean;
  display_of(tool: string): ToolDisplay | undefined;
}

export const hosts = new WeakMap<object, AgentHost>();

/** Refuses anything but an Agent, naming it as `option`. */
export function host_of(agent: object, option = "agent"): AgentHost {
  const host = hosts.get(agent);
  if (host) return host;
  throw invalid_option(option, "an Agent", agent);
}
