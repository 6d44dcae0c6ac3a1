import type { LanguageModelV4FunctionTool } from "@ai-sdk/provider";
import { FIND_TOOLS, READ_RESULT, type ToolSpec, USE_TOOL } from "@downcity/model";
import { LEGAL_NAME, type ToolInfo, type ToolSource } from "@downcity/plugin-api";
import { copy_plain } from "@downcity/support";
import { brief_schema, compile_schema, type Validator } from "@downcity/support/schema";
import type { Redactor } from "@downcity/support/secrets";
import { is_object, number_option } from "@downcity/workspace/checks";
import { DowncityError, type JsonSchema } from "@downcity/workspace/protocol";
import { from_ai_tool, type HostTool, is_ai_tool } from "./ai-tool.ts";

export type { ToolSpec };

const RENAME = "a plugin: with `as` in a config, or rename_plugin() in code.";

/** A tool as its owner gave it, under its final name. */
export interface OfferedTool {
  name: string;
  source: ToolSource;
  /** The owner in words, for errors. */
  owner: string;
  tool: unknown;
}

export interface ComposedTool {
  name: string;
  source: ToolSource;
  tool: HostTool<unknown>;
  /** Undefined for a tool that the client answers. */
  execute: ((input: unknown, context: unknown) => unknown) | undefined;
  validator: Validator;
  /** What callers are told of it. */
  about: { description: string; inputSchema: JsonSchema };
  spec: ToolSpec;
}

export function offer(source: "workspace" | "agent", id: string, tools: object = {}): OfferedTool[] {
  const owner = `${source} "${id}"`;
  return Object.entries(tools).map(([name, tool]) => ({ name, source, owner, tool }));
}

export function offer_actions(plugin: string, actions: object = {}): OfferedTool[] {
  return Object.entries(actions).map(([action, tool]) => ({
    name: `${plugin}_${action}`,
    source: `plugin:${plugin}`,
    owner: `plugin "${plugin}" (action "${action}")`,
    tool,
  }));
}

/** Refuses names that providers would, and lists every clash. Nothing is ever overridden. */
export function check_names(tools: readonly OfferedTool[]): void {
  const illegal = tools.find(({ name }) => !LEGAL_NAME.test(name));
  if (illegal) {
    const fault = `Tool "${illegal.name}" of ${illegal.owner} has a name that cannot be used`;
    throw new DowncityError(
      "INVALID_TOOL_NAME",
      `${fault}. Providers take 1 to 64 letters, digits, \`_\` and \`-\`. Rename it.`,
    );
  }
  const own = tools.some(({ tool }) => Object(tool).deferred) ? [READ_RESULT, FIND_TOOLS, USE_TOOL] : [READ_RESULT];
  const clashes = clashes_in([...own.map((name) => ({ name, owner: "the host" })), ...tools]);
  if (clashes)
    throw new DowncityError("TOOL_NAME_COLLISION", `Tools share a name:\n${clashes}\nRename a tool, or ${RENAME}`);
}

export function check_command_names(plugins: readonly { name: string; commands?: object }[]): void {
  const named = plugins.flatMap(({ name: plugin, commands = {} }) =>
    Object.keys(commands).map((name) => ({ name, owner: `plugin "${plugin}"` })),
  );
  const clashes = clashes_in(named);
  if (clashes)
    throw new DowncityError("COMMAND_NAME_COLLISION", `Commands share a name:\n${clashes}\nRename ${RENAME}`);
}

function clashes_in(named: readonly { name: string; owner: string }[]): string {
  const clashes = [...Map.groupBy(named, ({ name }) => name)].filter(([, all]) => all.length > 1);
  return clashes.map(([name, all]) => `  "${name}": ${all.map(({ owner }) => owner).join(" and ")}`).join("\n");
}

export async function compile_tools(tools: readonly OfferedTool[], redactor: Redactor): Promise<ComposedTool[]> {
  const composed: ComposedTool[] = [];
  for (const { name, source, owner, tool: given } of tools) {
    const label = `tool "${name}" of ${owner}`;
    const tool = (is_object(given) && is_ai_tool(given) ? from_ai_tool(given) : given) as HostTool<unknown>;
    const by_client = source === "agent" && tool?.constructor === Object && tool.execute === undefined;
    if (typeof tool?.execute !== "function" && !by_client) {
      throw new DowncityError("INVALID_TOOL", `The ${label} has no \`execute\` function. Give it one.`);
    }
    if (tool.timeout_ms !== undefined) number_option(`timeout_ms of ${label}`, tool.timeout_ms);
    const validator = await compile_schema(tool.input, label);
    // A plugin may build these from its options, and so from a secret.
    const about = copy_plain({ description: tool.description ?? "", inputSchema: validator.json }, redactor.text);
    const spec = tool.spec?.type === "provider" ? { ...tool.spec, name } : function_spec(name, tool, about, label);
    // Asking again after a restart finds the same question, with its answer if it has one.
    const run = by_client
      ? { tool: { ...tool, repeatable: true }, execute: undefined }
      : { tool, execute: tool.execute.bind(tool) };
    composed.push({ name, source, ...run, validator, about, spec });
  }
  return composed;
}

function function_spec(name: string, tool: HostTool<unknown>, about: ComposedTool["about"], label: string): ToolSpec {
  const { description, inputSchema: json } = about;
  if ((json.type ?? "object") !== "object") {
    const remedy = "Providers take only objects: wrap it in z.object().";
    throw new DowncityError("INVALID_SCHEMA", `The input of ${label} is of type ${json.type}. ${remedy}`);
  }
  // An AI SDK tool may be strict, which needs its schema as it is.
  const schema = tool.spec ? json : brief_schema(json);
  const extras = tool.spec as Partial<LanguageModelV4FunctionTool> | undefined;
  const spec: ToolSpec = { ...extras, type: "function", name, description, inputSchema: { ...schema, type: "object" } };
  return tool.deferred ? { ...spec, deferred: true } : spec;
}

/** One of the session's own tools. It checks its input itself. */
export function host_tool(spec: LanguageModelV4FunctionTool, execute: (input: unknown) => unknown): ComposedTool {
  const about = { description: spec.description ?? "", inputSchema: spec.inputSchema as JsonSchema };
  const validator: Validator = { json: about.inputSchema, validate: (value) => ({ value }) };
  const tool = { description: about.description, read_only: true, execute };
  return { name: spec.name, source: "host", tool, execute, validator, about, spec };
}

export function tool_info({ name, source, tool, about }: ComposedTool): ToolInfo {
  return {
    name,
    description: about.description,
    source,
    input_schema: { ...structuredClone(about.inputSchema), type: "object" },
    read_only: tool.read_only === true,
    ...(tool.display && { display: structuredClone(tool.display) }),
    ...(tool.hidden && { hidden: true }),
    ...(tool.deferred && { deferred: true }),
  };
}
