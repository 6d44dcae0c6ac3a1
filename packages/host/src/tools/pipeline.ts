import { render_result } from "@downcity/model";
import { type CallContext, is_text_list, type ToolCall, type Verdict } from "@downcity/plugin-api";
import { abortable, copy_plain, ignore, within } from "@downcity/support";
import { describe_issues } from "@downcity/support/schema";
import { json_text, type Redactor } from "@downcity/support/secrets";
import { invalid_option, refuse_unknown } from "@downcity/workspace/checks";
import { DowncityError, is_downcity_error, type JsonValue, message_of } from "@downcity/workspace/protocol";
import { extend, type Hook, plugin_failed } from "../hooks/hooks.ts";
import type { ComposedTool } from "./compose.ts";
import { type Contexts, call_contexts, command_user, type Origin, type Snapshot } from "./context.ts";
import { ask_client } from "./questions.ts";
import type { ToolsetPlugin } from "./toolset.ts";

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
  for_model?: JsonValue | undefined;
}

type Target = ComposedTool & { plugin?: ToolsetPlugin };
type Narrow = (context: CallContext) => Partial<CallContext>;
type Ruling = Exclude<Verdict, string>;

/** How long a stopped tool has to end by itself, so that its true outcome is known. */
const STOP_GRACE_MS = 1000;
const NARROWED = ["files", "shell", "env"] as const;

/** The one way in which a tool runs, whoever calls it. `target` is given for a tool that is not in the toolset. */
export async function run_tool(
  snapshot: Snapshot,
  origin: Origin,
  request: CallRequest,
  target: Target | undefined = snapshot.toolset.tools.get(request.name),
): Promise<Outcome> {
  const { signal } = origin;
  if (!target) throw unknown_tool(request.name, snapshot.toolset.tools.keys());
  const contexts = call_contexts(snapshot, { ...origin, call_id: request.call_id }, origin.call_id);
  const outcome = abortable(pass_through(contexts, target, request), signal, STOP_GRACE_MS);
  try {
    return await (target.plugin?.activity.track(outcome) ?? outcome);
  } catch (error) {
    throw tool_failure(snapshot.redactor, target.name, signal.aborted ? signal.reason : error);
  }
}

function tool_failure(redactor: Redactor, name: string, cause: unknown): DowncityError {
  if (is_downcity_error(cause)) return redactor.error(cause);
  return new DowncityError("TOOL_FAILED", `${name} failed: ${redactor.text(message_of(cause))}`, { cause });
}

/** Validate, `tool_input`, `before_tool`, approval, `around_tool` with the tool inside it, `after_tool`. */
async function pass_through(contexts: Contexts<CallContext>, target: Target, request: CallRequest): Promise<Outcome> {
  const { snapshot, origin } = contexts;
  const { redactor, toolset } = snapshot;
  const { signal } = origin;
  const { call_id, name } = request;
  const { tool } = target;

  let given: unknown = request.input ?? {};
  let call = await read_call(snapshot, target, call_id, given);
  if (!request.rewritten) {
    await toolset.hooks.call("tool_input", async (tool_input, plugin) => {
      const input = await tool_input(copy_of(call), contexts.of(plugin));
      if (input === undefined) return;
      given = input;
      call = await read_call(snapshot, target, call_id, input);
    });
  }
  if (!call.read_only && !tool.restores_masks) refuse_masks(redactor, call);

  const { asks, waived, offer, narrowings } = await judge(contexts, call);
  const needs_approval = () => (typeof tool.approval === "function" ? tool.approval(call.input) : tool.approval);
  const widening = tool.widens?.(call.input);
  // A user answers their own approvals, and what lies beyond the sandbox is the server's and other users'.
  if (widening && origin.metadata.user !== undefined) {
    const remedy = "Try without that, or have the server's owner open more in the sandbox's options.";
    throw new DowncityError("TOOL_DENIED", `A user's call of ${name} cannot reach beyond the sandbox. ${remedy}`);
  }
  if (widening) asks.unshift({ decision: "ask", reason: widening });
  const must_ask = request.asked || asks.length > 0 || (!waived && (await needs_approval()));
  signal.throwIfAborted();
  if (must_ask) {
    const { input, masked } = redactor.mask_input(JSON.parse(json_text(given)));
    const always = asks.every((ask) => ask.always) ? (asks[0]?.always ?? offer) : undefined;
    const texts = [asks.find((ask) => ask.reason)?.reason, always?.allows];
    const [reason, always_allows] = texts.map((text) => text && redactor.text(text));
    const approval = { call_id, name, input, reason, always_allows, ...(widening && { widens: true }) };
    const accepted = await origin.asker.approve(approval, signal, masked);
    // After a restart, the offer may no longer be the one that the user saw.
    if (accepted && accepted === always_allows) await always?.remember();
    signal.throwIfAborted();
  }

  await origin.begin?.(call_id, must_ask || !call.read_only);
  let original: unknown;
  let own: JsonValue | undefined;
  let output = await run_around(contexts, call, async (inner) => {
    original = await execute(contexts, target, inner, narrowings);
    const json = to_json(redactor, name, original);
    // A hook may change this object in place.
    if (tool.for_model) own = copy_plain(json);
    return json;
  });
  await toolset.hooks.call(
    "after_tool",
    async (after_tool, plugin) => {
      const changed = await after_tool({ ...call, output }, contexts.of(plugin));
      output = to_json(redactor, name, changed === undefined ? output : changed);
    },
    (plugin, cause) => plugin_failed(plugin, `after_tool, once ${name} had run`, cause),
  );

  if (!tool.for_model || origin.caller.type !== "model" || origin.depth) return { output };
  const render = async (part: JsonValue) => {
    const shown = await tool.for_model?.(part, { call_id, input: call.input, original });
    return shown === undefined || shown === null ? undefined : to_json(redactor, name, shown);
  };
  const for_model = await render_result(own, output, render).catch((cause) => {
    throw new DowncityError("INVALID_TOOL_OUTPUT", `${name} ran, but its for_model failed: ${message_of(cause)}`, {
      cause,
    });
  });
  return { output, for_model: for_model === output ? undefined : for_model };
}

/** What the `before_tool` hooks come to, for the session and for each of its ancestors. A denial is thrown. */
async function judge(own: Contexts<CallContext>, call: ToolCall) {
  const { snapshot, origin } = own;
  const judgement = {
    asks: [] as Ruling[],
    waived: true,
    offer: undefined as Ruling["always"],
    narrowings: [] as Narrow[],
  };
  const denial = (plugin: string, cause: unknown) => {
    const reason = message_of(cause);
    const message = `Plugin "${plugin}" denied ${call.name}${reason ? `: ${reason}` : "."}`;
    return new DowncityError("TOOL_DENIED", message, { cause });
  };
  // What a hook has asked the user about this call, it does not ask once more for an ancestor.
  const asker: Origin["asker"] = {
    ...origin.asker,
    ask: (question, signal) => origin.asker.ask(question, signal, true),
  };
  const all = [own];
  for (let session = origin.session?.parent; session; session = session.parent)
    all.push(own.for_origin({ ...origin, session, asker }));

  for (const contexts of all) {
    let approved = false;
    const visit = async (before_tool: Hook<"before_tool">, plugin: ToolsetPlugin) => {
      const verdict = (await before_tool(copy_of(call), contexts.of(plugin))) ?? { decision: "allow" };
      const { decision, reason, narrow, always } = verdict as Ruling;
      if (decision === "deny") throw new Error(reason);
      if (!["allow", "approve", "ask"].includes(decision))
        throw new Error('its before_tool hook returned neither "allow", "approve", "ask" nor "deny".');
      approved ||= decision === "approve";
      if (always && (typeof always.allows !== "string" || typeof always.remember !== "function"))
        throw invalid_option("always", "{ allows, remember }", always);
      if (decision === "ask") judgement.asks.push(verdict as Ruling);
      judgement.offer ??= always;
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
    };
    await snapshot.toolset.hooks.call("before_tool", visit, denial);
    judgement.waived &&= approved;
  }
  return judgement;
}

/** Runs the tool inside the `around_tool` hooks. A failure that a hook only passes on stays the tool's own. */
async function run_around(
  contexts: Contexts<CallContext>,
  call: ToolCall,
  run: (call: ToolCall) => Promise<JsonValue>,
): Promise<JsonValue> {
  const { redactor, toolset } = contexts.snapshot;
  const layers: [Hook<"around_tool">, ToolsetPlugin][] = [];
  await toolset.hooks.call("around_tool", async (hook, plugin) => layers.push([hook, plugin]));
  let has_ended = false;

  async function enter(index: number): Promise<JsonValue> {
    contexts.origin.signal.throwIfAborted();
    if (has_ended) throw new DowncityError("CALL_NOT_RUN", `next() came after the call of ${call.name} had ended.`);
    const [around_tool, plugin] = layers[index] ?? [];
    if (!around_tool || !plugin)
      return run(index > 0 ? copy_of(call) : call).catch((cause) =>
        Promise.reject(tool_failure(redactor, call.name, cause)),
      );
    let last: Promise<JsonValue> | undefined;
    const next = () => {
      last = enter(index + 1);
      last.catch(ignore);
      return last;
    };
    const output = await Promise.try(around_tool, copy_of(call), next, contexts.of(plugin)).catch((cause) => {
      throw is_downcity_error(cause) ? cause : plugin_failed(plugin.name, "around_tool", cause);
    });
    if (output !== undefined) return output as JsonValue;
    if (last) return last;
    throw plugin_failed(plugin.name, "around_tool", "It neither called next() nor returned an output.");
  }
  try {
    const output = await enter(0);
    return layers.length > 0 ? to_json(redactor, call.name, output) : output;
  } finally {
    has_ended = true;
  }
}

function execute(contexts: Contexts<CallContext>, target: Target, call: ToolCall, narrowings: Narrow[]): unknown {
  const outer = contexts.origin;
  const { timeout_ms } = target.tool;
  const deadline = timeout_ms === undefined ? undefined : new AbortController();
  // The context keeps this object, so the narrowings that are added below also bind the calls that the tool makes.
  const origin = { ...outer, signal: deadline ? AbortSignal.any([outer.signal, deadline.signal]) : outer.signal };
  let context = contexts.for_origin(origin).of(target.plugin);
  for (const narrow of origin.narrowed ? [() => origin.narrowed as Partial<CallContext>, ...narrowings] : narrowings) {
    const members = narrow(context);
    const binding = NARROWED.filter((key) => key in members && members[key] !== context[key]);
    origin.narrowed = { ...origin.narrowed, ...Object.fromEntries(binding.map((key) => [key, members[key]])) };
    context = extend(context, members);
  }
  const { stdio, seen, narrowed } = origin;
  const ask = (input: unknown) => ask_client(call.name, input, target.tool.output, origin, contexts.snapshot.redactor);
  const running = (target.execute ?? ask)(
    call.input,
    Object.assign(
      context,
      { stdio },
      target.source === "workspace" && { seen, narrowed, user: command_user(origin, contexts.snapshot) },
    ),
  );
  if (!deadline) return running;
  return within(timeout_ms ?? 0, abortable(Promise.resolve(running), outer.signal, STOP_GRACE_MS), () => {
    const message = `${call.name} did not finish in ${timeout_ms} ms, and may have done part of its work.`;
    deadline.abort(new DowncityError("TOOL_TIMEOUT", message));
    throw deadline.signal.reason;
  });
}

export function unknown_tool(name: string, known: Iterable<string>): DowncityError {
  const names = [...known];
  const list = names.slice(0, 100).join(", ") + (names.length > 100 ? ", …" : "");
  return new DowncityError("TOOL_NOT_FOUND", `There is no tool named "${name}". The tools are: ${list}.`);
}

/** The call as hooks see it, with its input validated. */
async function read_call(snapshot: Snapshot, target: Target, call_id: string, given: unknown): Promise<ToolCall> {
  const { name, source, tool, validator } = target;
  const result = await validator.validate(given);
  if (result.issues) {
    const fault = `The input for ${name} is not valid: ${describe_issues(result.issues)}`;
    // The model may never have seen this schema, or may have lost it to a compaction.
    const schema = tool.deferred ? `\nIts input: ${JSON.stringify(target.about.inputSchema)}` : "";
    throw new DowncityError("INVALID_TOOL_INPUT", fault + schema);
  }
  const input = result.value as ToolCall["input"];
  // Only hooks read the paths, and finding them takes the file system.
  const declared = (snapshot.toolset.plugins.length > 0 && (await tool.paths?.(input))) || [];
  if (!is_text_list(declared)) throw invalid_option(`paths of ${name}`, "a list of paths", declared);
  const paths = Object.freeze([...new Set(declared.flatMap(snapshot.names_of))]);
  return { call_id, name, source, read_only: tool.read_only === true, input, paths, display: copy_plain(tool.display) };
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
