import type { CallContext, Caller, ToolCall } from "@downcity/plugin-api";
import {
  DowncityError,
  type ExecRequest,
  is_downcity_error,
  type JsonValue,
  message_of,
  type SchemaResult,
} from "@downcity/workspace/protocol";
import type { EnteredPlugin } from "../plugins/entered.ts";
import type { Judgement } from "../plugins/hooks.ts";
import { describe_issues } from "../schema/compile.ts";
import { abortable, is_promise, within } from "../support/async.ts";
import { refuse_unknown } from "../support/options.ts";
import type { CallOrigin, CallRequest, ContextFor, Outcome, Snapshot } from "./call.ts";
import type { ComposedTool } from "./compose.ts";

/** How long a stopped tool has to end by itself, so that its true outcome is known. */
const STOP_GRACE_MS = 1000;
const MAX_NESTING = 32;
const NARROWED = ["files", "shell", "env"] as const;

/** The one way in which a tool runs, whoever calls it. `composed` is given for a tool that is not in the toolset. */
export function run_tool(
  snapshot: Snapshot,
  origin: CallOrigin,
  request: CallRequest,
  composed = snapshot.toolset.tools.get(request.name),
): Promise<Outcome> {
  const { signal } = origin;
  if (!composed) return Promise.reject(unknown_tool(request.name, snapshot.toolset.tools.keys()));
  const outcome = abortable(pass_through(snapshot, origin, composed, request), signal, STOP_GRACE_MS);
  composed.plugin?.activity.track(outcome);
  return outcome.then(undefined, (error) => {
    throw tool_error(snapshot, composed, signal.aborted ? signal.reason : error);
  });
}

/** Validate, `tool_input`, `before_tool`, approval, execute, `after_tool`. */
async function pass_through(
  snapshot: Snapshot,
  origin: CallOrigin,
  composed: ComposedTool,
  request: CallRequest,
): Promise<Outcome> {
  const { hooks } = snapshot.toolset;
  const { signal } = origin;
  const { call_id, name } = request;
  const { tool, source } = composed;
  const context_for: ContextFor = (owner) => call_context(snapshot, origin, call_id, owner);

  let given: unknown = request.input ?? {};
  const checked = composed.validator.validate(given);
  const input = valid_input(name, is_promise(checked) ? await checked : checked);
  let call: ToolCall = { call_id, name, source, read_only: tool.read_only === true, input };

  if (hooks.tool_input && !request.rewritten) {
    const rewrite = async (rewritten: unknown) => {
      given = rewritten;
      return valid_input(name, await composed.validator.validate(rewritten));
    };
    call = await hooks.tool_input.promise(call, context_for, rewrite);
  }

  if (!call.read_only && !tool.restores_masks) refuse_masks(snapshot, call);

  const judgement: Judgement = { ask: request.asked === true };
  if (hooks.before_tool) await hooks.before_tool.promise(call, context_for, judgement);
  if (tool.approval && !judgement.ask) {
    judgement.ask = typeof tool.approval === "function" ? await tool.approval(call.input) : true;
  }
  signal.throwIfAborted();
  if (judgement.ask) {
    const { input, masked } = snapshot.redactor.mask_input(given);
    const reason = judgement.reason && snapshot.redactor.text(judgement.reason);
    await origin.approve({ call_id, name, input, reason }, masked);
    signal.throwIfAborted();
  }

  const begun = origin.begin?.(call_id, judgement.ask || !call.read_only);
  if (begun) await begun;
  signal.throwIfAborted();
  let result = await execute(snapshot, origin, composed, call, judgement);
  let output = to_json(snapshot, name, result);

  if (hooks.after_tool) {
    const after = await hooks.after_tool.promise({ ...call, output }, context_for);
    // A hook may have changed the output in place, and what it took out must not reach the model.
    if (tool.for_model && JSON.stringify(after.output) !== JSON.stringify(to_json(snapshot, name, result)))
      result = after.output;
    output = to_json(snapshot, name, after.output);
  }
  if (!tool.for_model || origin.caller.type !== "model" || origin.depth) return { output };
  const for_model = await tool.for_model({ call_id, input: call.input, output: result });
  return { output, for_model: to_json(snapshot, name, for_model) ?? "" };
}

export function unknown_tool(name: string, known: Iterable<string>): DowncityError {
  const names = [...known];
  const list = names.slice(0, 100).join(", ") + (names.length > 100 ? ", …" : "");
  return new DowncityError("TOOL_NOT_FOUND", `There is no tool named "${name}". The tools are: ${list}.`);
}

/** A tool would take a mask for the value, and store or send it. */
function refuse_masks({ redactor }: Snapshot, { name, input }: ToolCall): void {
  const mask = redactor.mask_in(input);
  if (!mask) return;
  const remedy = "A command can take the value from its variable, and write or edit keeps it in a file that holds it.";
  throw new DowncityError("SECRET_MASKED", `${name} did not run: ${mask} only stands for a secret. ${remedy}`);
}

function valid_input(name: string, result: SchemaResult<unknown>): ToolCall["input"] {
  if (!result.issues) return result.value as ToolCall["input"];
  throw new DowncityError(
    "INVALID_TOOL_INPUT",
    `The input for ${name} is not valid: ${describe_issues(result.issues)}`,
  );
}

function execute(
  snapshot: Snapshot,
  origin: CallOrigin,
  composed: ComposedTool,
  call: ToolCall,
  judgement: Judgement,
): unknown {
  const { tool, plugin } = composed;
  const deadline = tool.timeout_ms === undefined ? undefined : new AbortController();
  const timed = deadline ? { ...origin, signal: AbortSignal.any([origin.signal, deadline.signal]) } : origin;
  // Changed below, once the hooks' narrowings are known, so that they bind the calls that the tool makes.
  const inner = { ...timed };
  let context = call_context(snapshot, inner, call.call_id, plugin);
  if (origin.narrowed) Object.assign(context, origin.narrowed);
  for (const narrow of judgement.narrowings ?? []) {
    const members = narrow(context);
    const binding = NARROWED.filter((key) => key in members && members[key] !== context[key]);
    inner.narrowed = { ...inner.narrowed, ...Object.fromEntries(binding.map((key) => [key, members[key]])) };
    context = { ...context, ...members };
  }
  if (origin.stdio && !origin.depth) context = { ...context, stdio: origin.stdio };
  if (composed.source === "workspace") {
    const extras = { narrowed: inner.narrowed, seen: origin.depth ? undefined : origin.seen };
    context = { ...context, ...extras };
  }
  const running = tool.execute(call.input, context);
  if (!deadline) return running;
  return within(tool.timeout_ms ?? 0, abortable(Promise.resolve(running), origin.signal, STOP_GRACE_MS), () => {
    const message = `${call.name} did not finish in ${tool.timeout_ms} ms, and may have done part of its work.`;
    deadline.abort(new DowncityError("TOOL_TIMEOUT", message));
    throw deadline.signal.reason;
  });
}

function to_json({ redactor }: Snapshot, name: string, output: unknown): JsonValue {
  try {
    return redactor.json(output);
  } catch (cause) {
    const message = `${name} ran, but its result cannot be written as JSON: ${message_of(cause)}`;
    throw new DowncityError("INVALID_TOOL_OUTPUT", message, { cause });
  }
}

function tool_error({ redactor }: Snapshot, { name }: ComposedTool, cause: unknown): DowncityError {
  const message = redactor.text(message_of(cause));
  if (!is_downcity_error(cause)) return new DowncityError("TOOL_FAILED", `${name} failed: ${message}`, { cause });
  return message === cause.message ? cause : new DowncityError(cause.code, message);
}

function call_context(snapshot: Snapshot, origin: CallOrigin, call_id: string, plugin: EnteredPlugin | undefined) {
  const { env, sessions } = snapshot;
  const { caller, session_id, signal, report } = origin;
  const base = plugin?.values ?? (snapshot.context as CallContext);
  const shell = base.shell && {
    ...base.shell,
    exec: (request: ExecRequest) => {
      const either = request.signal ? AbortSignal.any([signal, request.signal]) : signal;
      return base.shell?.exec({ env: origin.narrowed?.env ?? env, ...request, signal: either });
    },
  };
  const call_tool: CallContext["call_tool"] = async (call) => {
    refuse_unknown("call_tool()", call, ["name", "input"]);
    const { name, input } = call;
    const nested: Caller = plugin ? { type: "plugin", plugin: plugin.name, via: caller } : caller;
    const depth = origin.depth ?? 0;
    if (depth >= MAX_NESTING) {
      throw new DowncityError(
        "CALL_TOO_DEEP",
        `Tools called each other ${MAX_NESTING} deep. Look for a loop at ${name}.`,
      );
    }
    const inner = { ...origin, caller: nested, depth: depth + 1 };
    return (await run_tool(snapshot, inner, { call_id: crypto.randomUUID(), name, input })).output;
  };
  const context = {
    ...base,
    env,
    shell,
    signal,
    report,
    caller,
    session_id,
    sessions,
    call_tool,
    call_id,
  } as CallContext;
  return plugin ? plugin.complete(context) : context;
}
