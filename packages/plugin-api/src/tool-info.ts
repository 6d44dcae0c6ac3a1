import type { JsonSchema, ToolDisplay } from "@downcity/workspace/protocol";

/** The owner of a tool. The host's are `read_result` and `find_tools`. */
export type ToolSource = "host" | "workspace" | "agent" | `plugin:${string}`;

export interface ToolInfo {
  name: string;
  description: string;
  source: ToolSource;
  input_schema: JsonSchema;
  read_only: boolean;
  display?: ToolDisplay;
  /** The model is not offered it. */
  hidden?: true;
  /** The model finds it by search. */
  deferred?: true;
}
