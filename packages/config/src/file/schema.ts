import type { GroupOptions } from "@downcity/group";
import type { AgentOptions } from "@downcity/host";
import type { ModelSettings } from "@downcity/plugin-api";
import { is_object } from "@downcity/workspace/checks";
import { DowncityError } from "@downcity/workspace/protocol";
import * as z from "zod";
import { toDotPath } from "zod/v4/core";
import { suggest } from "./errors.ts";

/**
 * An object with only these keys. In YAML, a key with nothing after it is null, which counts as left out;
 * but a bare `isolate:` must not leave a stranger's plugin running in the host.
 */
function section<Shape extends z.ZodRawShape>(shape: Shape) {
  const unknown_key = (key: string) => `There is no key \`${key}\`. ${suggest(key, Object.keys(shape))}`;
  const without_nulls = (value: unknown) =>
    is_object(value)
      ? Object.fromEntries(Object.entries(value).filter(([key, item]) => item !== null || key === "isolate"))
      : (value ?? {});
  return z.preprocess(
    without_nulls,
    z.strictObject(shape, {
      error: (issue) => (issue.code === "unrecognized_keys" ? issue.keys.map(unknown_key).join(" ") : undefined),
    }),
  );
}

/** A plugin, model, sandbox or the like that a script made itself. Each has methods, or a plugin's version. */
function is_built(value: unknown): value is object {
  if (typeof value === "function") return true;
  // A preset. Lists in it are not entered here, as a YAML alias can make a list hold itself.
  if (Array.isArray(value))
    return value.length === 0 || value.flat().some((item) => !Array.isArray(item) && is_built(item));
  if (!is_object(value) || "use" in value) return false;
  const is_instance = ![Object.prototype, null].includes(Object.getPrototypeOf(value));
  return is_instance || "api_version" in value || Object.values(value).some((item) => typeof item === "function");
}

const text = z.string().min(1);
const count = z.union([z.number().min(0), z.literal(Infinity)], "Expected a number that is not negative.").optional();
const table = z.record(z.string(), z.unknown(), "Expected keys with values.");
const callback = z.custom((value) => typeof value === "function", "Expected a function.").optional();
const use = z.custom<string | object>(
  (value) => (typeof value === "string" && value !== "") || is_built(value),
  "Expected a name or a path.",
);

/** `{ use, options }`, or what `use` would hold. */
function entry<Shape extends z.ZodRawShape>(more: Shape) {
  const expand = (value: unknown) => (typeof value === "string" || is_built(value) ? { use: value } : value);
  return z.preprocess(expand, section({ use, options: table.optional(), ...more }));
}

const part = entry({});
const plugin = entry({
  as: text.optional(),
  // sandbox-vm checks the grants and limits.
  isolate: z.union([z.boolean(), table], "Expected true, or { allow: [...] }.").optional(),
});

const model_settings = section({
  temperature: z.number().optional(),
  top_p: z.number().optional(),
  top_k: z.number().optional(),
  seed: z.number().optional(),
  max_output_tokens: count,
  stop_sequences: z.array(z.string()).optional(),
  reasoning: z.enum(["provider-default", "none", "minimal", "low", "medium", "high", "xhigh", "max"]).optional(),
  headers: table.optional(),
  provider_options: table.optional(),
} satisfies Record<keyof ModelSettings, z.ZodType>);

const undo = z.union([z.boolean(), table], "Expected false, or undo's options.").optional();

const agent = section({
  name: z.string().optional(),
  description: z.string().optional(),
  instruction: z.string().optional(),
  model: part.optional(),
  models: z.record(text, part, "Expected the models, each under its name.").default({}),
  model_settings: model_settings.optional(),
  plugins: z.array(plugin).default([]),
  undo,
  tools: table.optional(),
  on_approval: callback,
  on_question: callback,
  on_log: callback,
  run_jobs: z.boolean().optional(),
  clear_history: z.boolean().optional(),
  context_window: count,
  prices: table.optional(),
  max_steps: count,
  max_retries: count,
  retry_delay_ms: count,
  stream_timeout_ms: count,
  max_result_bytes: count,
  max_prompt_bytes: count,
  max_reply_bytes: count,
  plugin_timeout_ms: count,
  max_idle_sessions: count,
  max_log_days: count,
} satisfies Record<Exclude<keyof AgentOptions, "id"> | "undo", z.ZodType>);

const group = section({
  name: z.string().optional(),
  instruction: z.string().optional(),
  members: z.array(text).min(1),
  model: entry({ text_decision: z.boolean().optional() }).optional(),
  dispatch_strategy: part.optional(),
  random: callback,
  on_log: callback,
  max_rounds: count,
  decision_timeout_ms: count,
  max_decision_messages: count,
  max_decision_message_bytes: count,
  max_prompt_bytes: count,
  max_pending_messages: count,
  idle_lock_ms: count,
  max_log_days: count,
} satisfies Record<Exclude<keyof GroupOptions, "id" | "storage" | "project">, z.ZodType>);

const variable = z.union(
  [z.string(), z.number().transform(String), z.boolean().transform(String), z.strictObject({ env: text })],
  "Expected text or { env: NAME }.",
);

const config = section({
  sandbox: part.optional(),
  shell: section({ timeout_ms: count, max_output_bytes: count, max_input_bytes: count, max_sessions: count }),
  storage: part.optional(),
  mcp_json: z.boolean("Expected true or false.").optional(),
  undo,
  workspace: section({
    path: text.optional(),
    id: text.optional(),
    env: z.record(z.string(), variable).optional(),
    env_file: z.union([text, z.boolean()], "Expected a path, or false.").optional(),
    tools: z.array(text).optional(),
    limits: z.record(z.string(), z.number()).optional(),
  }),
  agents: z
    .record(text, agent, "Expected the agents, each under its id.")
    .refine((agents) => Object.keys(agents).length > 0, "Expected at least one agent."),
  groups: z.record(text, group, "Expected the groups, each under its id.").default({}),
}).superRefine(({ agents, groups }, context) => {
  for (const [id, { members, model, dispatch_strategy }] of Object.entries(groups)) {
    if (!model && !dispatch_strategy) {
      const message =
        "Expected a `model`, such as typesafe-ai/jev-latest, or a `dispatch_strategy`, to choose who answers.";
      context.addIssue({ code: "custom", path: ["groups", id], message });
    }
    for (const member of members.filter((member) => !Object.hasOwn(agents, member))) {
      const message = `There is no agent \`${member}\`. ${suggest(member, Object.keys(agents))}`;
      context.addIssue({ code: "custom", path: ["groups", id, "members"], message });
    }
  }
});

const { agents: _agents, groups: _groups, workspace, ...shared } = config.out.shape;
const { name: _name, description: _description, ...for_agents } = agent.out.shape;
const { path: _path, id: _id, ...for_workspaces } = workspace.out.shape;
const no_agents = z.never("Write an agent's keys, such as `model`, at the top of this file.").optional();
const defaults = section({ ...for_agents, ...shared, workspace: section(for_workspaces), agents: no_agents });

/** Set on an entry that is not from the project's config: its file, where its name starts from, and its key there. */
interface Origin {
  origin?: { path: string; key: string };
}

export type Settings = z.output<typeof config> & { sandbox?: Origin };
export type Entry = z.output<typeof part> & Origin;
export type PluginEntry = z.output<typeof plugin> & Origin;

export const validate_config = (path: string, value: unknown): Settings => validate(config, path, value);

/** The user's defaults have an agent's keys beside the others. They come back as a config with one agent, `main`. */
export function validate_defaults(path: string, value: unknown): Settings {
  const all = Object.entries(validate(defaults, path, value));
  const part_of = (is_agent: boolean) => Object.fromEntries(all.filter(([key]) => key in for_agents === is_agent));
  return { ...part_of(false), agents: { main: part_of(true) }, groups: {} } as unknown as Settings;
}

function validate<Value>(schema: z.ZodType<Value>, path: string, value: unknown): Value {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const faults = result.error.issues.map((issue) => [path, toDotPath(issue.path), issue.message]);
  throw new DowncityError("CONFIG_INVALID", faults.map((fault) => fault.filter(Boolean).join(": ")).join("\n"));
}
