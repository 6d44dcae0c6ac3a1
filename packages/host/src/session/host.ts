import type { Logger, SessionEvent } from "@downcity/plugin-api";
import type { Awaitable } from "@downcity/workspace/protocol";
import type { AgentSettings } from "../agent/options.ts";
import type { Project } from "../agent/project.ts";
import type { Redactor } from "../agent/redact.ts";
import type { Snapshot } from "../tools/call.ts";

/** What sessions need of the Agent and the Workspace that they run in. */
export interface SessionHost {
  readonly settings: AgentSettings;
  readonly project: Project;
  readonly redactor: Redactor;
  readonly logger: Logger;
  /** Aborts when the Agent leaves the Workspace. */
  readonly signal: AbortSignal;
  /** Waits for the changes that were made so far, and freezes the outcome for one step. */
  checkpoint(signal: AbortSignal): Awaitable<Snapshot>;
  /** Whether any plugin listens to events. */
  readonly is_observed: boolean;
  /** Tells the plugins of an event that this process made. */
  observe(event: SessionEvent): void;
}
