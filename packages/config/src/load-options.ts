import type { AgentOptions, OnApproval } from "@downcity/host";
import type { Approval, Question } from "@downcity/plugin-api";
import type { ConfigOptions } from "./config-file.ts";

/** The options of `load_host`. Its callbacks serve the Agents that have none of their own in the config. */
export interface LoadHostOptions extends ConfigOptions, Pick<AgentOptions, "on_log" | "run_jobs"> {
  /** As the Agent's option, but it also gets the id of the Agent that asks. */
  on_approval?(approval: Approval, agent_id: string): ReturnType<OnApproval>;
  /** As `on_approval`. Returns the answer, or undefined to decline. */
  on_question?(question: Question, agent_id: string): unknown;
  /** Loads this agent alone. `true` means the first. */
  agent?: string | true;
  /** Loads this group and its members alone. */
  group?: string;
  /** Leaves out plugins and the sandbox, for a program that only reads and moves sessions. */
  bare?: boolean;
  /** Gets the project's folder once the config is trusted, and returns another to work in, such as a git worktree. */
  work_in?(path: string): Promise<string>;
  /** Told of slow set-up, such as pulling an image. */
  on_progress?(message: string): void;
  /** The Shell's option of that name. */
  stream_whole_output?: boolean;
}
