// Deferred tools stay out of the request. The model finds them with one fixed tool and calls them through another, so the
// list of tools, which every provider caches first, is the same whatever it has found. Nothing is remembered of a search.
import type { LanguageModelV4FunctionTool, LanguageModelV4ProviderTool } from "@ai-sdk/provider";
import type { ToolCallPart } from "@downcity/plugin-api";
import { is_object } from "@downcity/workspace/checks";
import { DowncityError, type JsonValue } from "@downcity/workspace/protocol";
import { repair_input } from "./tool-input.ts";
import { describe_tools, search_tools } from "./tool-search.ts";

export type ToolSpec = (LanguageModelV4FunctionTool & { deferred?: true }) | LanguageModelV4ProviderTool;

export const FIND_TOOLS = "find_tools";
export const USE_TOOL = "use_tool";

const FIND_TOOLS_SPEC = {
  type: "function",
  name: FIND_TOOLS,
  description: `Searches more tools, by keywords or exact names, and gives their inputs. Call one with ${USE_TOOL}.`,
  inputSchema: { type: "object", properties: { query: { type: "string" } }, required: ["query"] },
} satisfies ToolSpec;

const USE_TOOL_SPEC = {
  type: "function",
  name: USE_TOOL,
  description: `Calls a tool that ${FIND_TOOLS} found.`,
  inputSchema: {
    type: "object",
    properties: { name: { type: "string" }, input: { type: "object", additionalProperties: true } },
    required: ["name", "input"],
  },
} satisfies ToolSpec;

const is_deferred = (tool: ToolSpec): tool is LanguageModelV4FunctionTool => "deferred" in tool;
const catalogues = new WeakMap<readonly ToolSpec[], ToolSpec>();

/** The two tools that lead to the deferred ones among `tools`, or none. */
export function search_specs(tools: readonly ToolSpec[]): ToolSpec[] {
  if (!tools.some(is_deferred)) return [];
  const find = catalogues.get(tools) ?? {
    ...FIND_TOOLS_SPEC,
    description: `${FIND_TOOLS_SPEC.description} There are:\n${describe_tools(tools.filter(is_deferred))}`,
  };
  catalogues.set(tools, find);
  return [find, USE_TOOL_SPEC];
}

/** Those that a request holds. */
export function without_deferred(tools: readonly ToolSpec[]): ToolSpec[] {
  return tools.filter((tool) => !is_deferred(tool));
}

/** What runs for a call of one of the two. A call of `use_tool` keeps that name only if it names no other tool. */
export function search_tool(name: string, tools: () => readonly ToolSpec[]) {
  const spec = [FIND_TOOLS_SPEC, USE_TOOL_SPEC].find((spec) => spec.name === name);
  const execute = (input: unknown) => {
    const { query } = Object(input);
    if (name === FIND_TOOLS && typeof query === "string") return search_tools(tools().filter(is_deferred), query);
    const wanted = name === FIND_TOOLS ? "`query` as text" : "a tool's `name`, and its `input` as an object";
    throw new DowncityError("INVALID_TOOL_INPUT", `The input for ${name} is not valid: give ${wanted}.`);
  };
  return spec && ([spec, execute] as const);
}

/** Changes a call of a reply into the call that the model meant, given the tools that it may call. */
export function read_intent(call: ToolCallPart, tools: readonly ToolSpec[]): void {
  const repair = () => {
    const tool = tools.find(({ name }) => name === call.name);
    if (tool?.type === "function") call.input = repair_input(call.input, tool.inputSchema);
  };
  repair();
  if (call.name !== USE_TOOL || !tools.some(is_deferred)) return;
  const { name, ...rest } = call.input as Record<string, JsonValue>;
  // Models sometimes put the arguments beside the name.
  const input = "input" in rest ? (rest.input ?? {}) : rest;
  if (typeof name !== "string" || !is_object(input)) return;
  Object.assign(call, { name, input, wrapped: true });
  repair();
}

/** A stored call as the model had made it. */
export function as_made({ name, input, wrapped }: ToolCallPart): Pick<ToolCallPart, "name" | "input"> {
  return wrapped ? { name: USE_TOOL, input: { name, input } } : { name, input };
}
