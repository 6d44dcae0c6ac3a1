import type { Approval, CallContext, Caller, PluginSessions, ToolCall, Verdict } from "@downcity/plugin-api";
import { abortable, copy_plain, within } from "@downcity/support";
import { describe_issues } from "@downcity/support/schema";
import { refuse_unknown } from "@downcity/workspace/checks";
import {
  type Awaitable,
  DowncityError,
  type Env,
  type ExecRequest,
  is_downcity_error,
  type JsonValue,
  message_of,
  type Narrowed,
  type OutputChunk,
  type SeenFiles,
  type Stdio,
} from "@downcity/workspace/protocol";
import { extend, plugin_failed } from "../hooks/hooks.ts";
import { json_text, type Masked, type Redactor } from "../secrets/redact.ts";
import type { ComposedTool } from "./compose.ts";
import type { Toolset, ToolsetPlugin } from "./toolset.ts";

/** What a step, or one call from outside, runs on from start to end. Disposing it lets the toolset's plugins leave. */
export interface Snapshot extends Disposable {
  readonly toolset: Toolset;
  readonly env: Env;
  readonly redactor: Redactor;
  readonly sessions: PluginSessions;
  /** The context of the Agent's own tools, which belong to no plugin. */
  readonly context: object;
}

/** Who makes a call, and how it reaches them. A nested call inherits all but the caller, `stdio` and `seen`. */
export interface CallOrigin {
  readonly caller: Caller;
  readonly session_id?: string | undefined;
  readonly signal: AbortSignal;
  /** How many calls this one is nested in. */
  readonly depth?: number;
  readonly stdio?: Stdio | undefined;
  readonly seen?: SeenFiles | undefined;
  /** What hooks have narrowed for this call and for those that it is nested in. */
  narrowed?: Narrowed | undefined;
  report(chunk: OutputChunk): void;
  /** Resolves if the call is approved, and rejects otherwise. `masked` goes with the request's input. */
  approve(request: Omit<Approval, "approval_id">, masked?: Masked): Promise<void>;
  /** The last thing before the tool runs. `durable` is set for a call that must not run twice. */
  begin?(call_id: string, durable: boolean): Awaitable<void>;
}

export interface CallRequest {
  readonly call_id: string;
  readonly name: string;
  readonly input: unknown;
  /** The input has been through the `tool_input` hooks already, before a restart. */
  readonly rewritten?: boolean;
  /** An approval was asked for before a restart. It still has to be given, whatever the hooks say now. */
  readonly asked?: boolean;
}

export interface Outcome {
  output: JsonValue;
  /** What the tool shows the model in place of its output. */
  for_model?: JsonValue;
}

type Target = ComposedTool & { plugin?: ToolsetPlugin };
type Narrow = (context: CallContext) => Partial<CallContext>;

/** How long a stopped tool has to end by itself, so that its true outcome is known. */
const STOP_GRACE_MS = 1000;
const MAX_NESTING = 32;
const NARROWED = ["files", "shell", "env"] as const;

/** The one way in which a tool runs, whoever calls it. `target` is given for a tool that is not in the toolset. */
export async function run_tool(
  snapshot: Snapshot,
  origin: CallOrigin,
  request: CallRequest,
  target: Target | undefined = snapshot.toolset.tools.get(request.name),
): Promise<Outcome> {
  const { signal } = origin;
  if (!target) throw unknown_tool(request.name, snapshot.toolset.tools.keys());
  const outcome = abortable(pass_through(snapshot, origin, target, request), signal, STOP_GRACE_MS);
  try {
    return await (target.plugin?.activity.track(outcome) ?? outcome);
  } catch (error) {
    const cause = signal.aborted ? signal.reason : error;
    if (is_downcity_error(cause)) throw snapshot.redactor.error(cause);
    const message = snapshot.redactor.text(message_of(cause));
    throw new DowncityError("TOOL_FAILED", `${target.name} failed: ${message}`, { cause });
  }
}

/** Validate, `tool_input`, `before_tool`, approval, execute, `after_tool`. */
async function pass_through(
  snapshot: Snapshot,
  origin: CallOrigin,
  target: Target,
  request: CallRequest,
): Promise<Outcome> {
  const { redactor, toolset } = snapshot;
  const { signal } = origin;
  const { call_id, name } = request;
  const { tool, source } = target;
  const context_for = (plugin: ToolsetPlugin) => call_context(snapshot, origin, call_id, plugin);

  let given: unknown = request.input ?? {};
  let call: ToolCall = {
    call_id,
    name,
    source,
    read_only: tool.read_only === true,
    input: await validate(target, given),
  };
  if (!request.rewritten) {
    await toolset.hooks.call("tool_input", async (tool_input, plugin) => {
      const input = await tool_input(copy_of(call), context_for(plugin));
      if (input === undefined) return;
      given = input;
      call = { ...call, input: await validate(target, input) };
    });
  }
  if (!call.read_only && !tool.restores_masks) refuse_masks(redactor, call);

  const { asked, reason, narrowings } = await judge(toolset, call, context_for);
  const must_ask =
    request.asked || asked || (typeof tool.approval === "function" ? await tool.approval(call.input) : tool.approval);
  signal.throwIfAborted();
  if (must_ask) {
    const { input, masked } = redactor.mask_input(JSON.parse(json_text(given)));
    await origin.approve({ call_id, name, input, reason: reason && redactor.text(reason) }, masked);
    signal.throwIfAborted();
  }

  await origin.begin?.(call_id, must_ask || !call.read_only);
  signal.throwIfAborted();
  const result = await execute(snapshot, origin, target, call, narrowings);
  let output: unknown = to_json(redactor, name, result);
  await toolset.hooks.call(
    "after_tool",
    async (after_tool, plugin) => {
      const changed = await after_tool({ ...call, output }, context_for(plugin));
      output = to_json(redactor, name, changed === undefined ? output : changed);
    },
    (plugin, cause) => plugin_failed(plugin, `after_tool, once ${name} had run`, cause),
  );

  if (!tool.for_model || origin.caller.type !== "model" || origin.depth) return { output: output as JsonValue };
  // What a hook took out of the output must not reach the model.
  const is_unchanged = JSON.stringify(output) === JSON.stringify(to_json(redactor, name, result));
  const for_model = await tool.for_model({ call_id, input: call.input, output: is_unchanged ? result : output });
  return { output: output as JsonValue, for_model: to_json(redactor, name, for_model) ?? "" };
}

/** What the `before_tool` hooks come to. A denial is thrown. */
async function judge({ hooks }: Toolset, call: ToolCall, context_for: (plugin: ToolsetPlugin) => CallContext) {
  const judgement = { asked: false, reason: undefined as string | undefined, narrowings: [] as Narrow[] };
  const denial = (plugin: string, cause: unknown) => {
    const reason = message_of(cause);
    return new DowncityError("TOOL_DENIED", `Plugin "${plugin}" denied ${call.name}${reason ? `: ${reason}` : "."}`, {
      cause,
    });
  };
  await hooks.call(
    "before_tool",
    async (before_tool, plugin) => {
      const verdict = (await before_tool(copy_of(call), context_for(plugin))) ?? "allow";
      const { decision, reason, narrow }: Exclude<Verdict, string> =
        typeof verdict === "string" ? { decision: verdict } : verdict;
      if (decision === "deny") throw new Error(reason);
      if (decision !== "allow" && decision !== "ask")
        throw new Error('its before_tool hook returned neither "allow", "ask" nor "deny".');
      if (decision === "ask") Object.assign(judgement, { asked: true, reason: judgement.reason ?? reason });
      if (!narrow) return;
      judgement.narrowings.push((context) => {
        try {
          const members = narrow(context) ?? {};
          refuse_unknown("A call's context", members, [plugin.context, context].flatMap(Object.getOwnPropertyNames));
          return members;
        } catch (cause) {
          throw denial(plugin.name, cause);
        }
      });
    },
    denial,
  );
  return judgement;
}

function execute(snapshot: Snapshot, outer: CallOrigin, target: Target, call: ToolCall, narrowings: Narrow[]): unknown {
  const { timeout_ms } = target.tool;
  const deadline = timeout_ms === undefined ? undefined : new AbortController();
  // The context keeps this object, so the narrowings that are added below also bind the calls that the tool makes.
  const origin = { ...outer, signal: deadline ? AbortSignal.any([outer.signal, deadline.signal]) : outer.signal };
  let context = call_context(snapshot, origin, call.call_id, target.plugin);
  for (const narrow of origin.narrowed ? [() => origin.narrowed as Partial<CallContext>, ...narrowings] : narrowings) {
    const members = narrow(context);
    const binding = NARROWED.filter((key) => key in members && members[key] !== context[key]);
    origin.narrowed = { ...origin.narrowed, ...Object.fromEntries(binding.map((key) => [key, members[key]])) };
    context = extend(context, members);
  }
  const { stdio, seen, narrowed } = origin;
  const running = target.execute(
    call.input,
    Object.assign(context, { stdio }, target.source === "workspace" && { seen, narrowed }),
  );
  if (!deadline) return running;
  return within(timeout_ms ?? 0, abortable(Promise.resolve(running), outer.signal, STOP_GRACE_MS), () => {
    const message = `${call.name} did not finish in ${timeout_ms} ms, and may have done part of its work.`;
    deadline.abort(new DowncityError("TOOL_TIMEOUT", message));
    throw deadline.signal.reason;
  });
}

function call_context(
  snapshot: Snapshot,
  origin: CallOrigin,
  call_id: string,
  plugin: ToolsetPlugin | undefined,
): CallContext {
  const { env, sessions } = snapshot;
  const { caller, session_id, signal, report, depth = 0 } = origin;
  const base = plugin?.context ?? (snapshot.context as CallContext);
  const shell = base.shell && {
    ...base.shell,
    exec: (request: ExecRequest) => {
      const either = request.signal ? AbortSignal.any([signal, request.signal]) : signal;
      return base.shell?.exec({ env: origin.narrowed?.env ?? env, ...request, signal: either });
    },
  };
  const call_tool: CallContext["call_tool"] = async (call) => {
    refuse_unknown("call_tool()", call, ["name", "input"]);
    if (depth >= MAX_NESTING) {
      throw new DowncityError(
        "CALL_TOO_DEEP",
        `Tools called each other ${MAX_NESTING} deep. Look for a loop at ${call.name}.`,
      );
    }
    const nested: Caller = plugin ? { type: "plugin", plugin: plugin.name, via: caller } : caller;
    const inner = { ...origin, caller: nested, depth: depth + 1, stdio: undefined, seen: undefined };
    return (await run_tool(snapshot, inner, { ...call, input: call.input, call_id: crypto.randomUUID() })).output;
  };
  const members = { env, shell, signal, report, caller, session_id, sessions, call_tool, call_id };
  return (plugin ? extend(base, members) : { ...base, ...members }) as CallContext;
}

export function unknown_tool(name: string, known: Iterable<string>): DowncityError {
  const names = [...known];
  const list = names.slice(0, 100).join(", ") + (names.length > 100 ? ", …" : "");
  return new DowncityError("TOOL_NOT_FOUND", `There is no tool named "${name}". The tools are: ${list}.`);
}

async function validate({ name, validator }: Target, input: unknown): Promise<ToolCall["input"]> {
  const result = await validator.validate(input);
  if (!result.issues) return result.value as ToolCall["input"];
  throw new DowncityError(
    "INVALID_TOOL_INPUT",
    `The input for ${name} is not valid: ${describe_issues(result.issues)}`,
  );
}

/** A tool would take a mask for the value, and store or send it. */
function refuse_masks(redactor: Redactor, { name, input }: ToolCall): void {
  const mask = redactor.mask_in(input);
  if (!mask) return;
  const remedy = "A command can take the value from its variable, and write or edit keeps it in a file that holds it.";
  throw new DowncityError("SECRET_MASKED", `${name} did not run: ${mask} only stands for a secret. ${remedy}`);
}

/** A hook gets a copy, so that it cannot change the input other than by returning it for validation. */
function copy_of(call: ToolCall): ToolCall {
  return { ...call, input: copy_plain(call.input) };
}

function to_json(redactor: Redactor, name: string, output: unknown): JsonValue {
  try {
    return redactor.json(output);
  } catch (cause) {
    const message = `${name} ran, but its result cannot be written as JSON: ${message_of(cause)}`;
    throw new DowncityError("INVALID_TOOL_OUTPUT", message, { cause });
  }
}
