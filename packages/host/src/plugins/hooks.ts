import type {
  CallContext,
  SessionEvent,
  StepContext,
  StepPatch,
  StepRequest,
  ToolCall,
  Verdict,
} from "@downcity/plugin-api";
import { type Awaitable, DowncityError, type Env, message_of } from "@downcity/workspace/protocol";
import type { AsyncSeriesHook, AsyncSeriesWaterfallHook, SyncHook } from "tapable";
import { is_promise } from "../support/async.ts";
import { copy_plain } from "../support/copy.ts";
import { refuse_unknown } from "../support/options.ts";
import type { ContextFor } from "../tools/call.ts";
import type { EnteredPlugin } from "./entered.ts";
import { tapable } from "./tapable.ts";

/** What the `before_tool` hooks have come to. A denial is thrown. */
export interface Judgement {
  ask: boolean;
  reason?: string | undefined;
  narrowings?: ((context: CallContext) => Partial<CallContext>)[];
}

export interface StepScope {
  session_id: string;
  turn_id: string;
  env: Env;
}

type Revalidate = (input: unknown) => Promise<ToolCall["input"]>;
type FinishedCall = ToolCall & { output: unknown };

/** A hook that no plugin taps is absent, and so costs nothing. */
export interface HookSet {
  instruction?: AsyncSeriesHook<[texts: string[], scope: StepScope]>;
  tool_input?: AsyncSeriesWaterfallHook<[ToolCall, ContextFor, Revalidate]>;
  before_tool?: AsyncSeriesHook<[ToolCall, ContextFor, Judgement]>;
  after_tool?: AsyncSeriesWaterfallHook<[FinishedCall, ContextFor]>;
  before_step?: AsyncSeriesWaterfallHook<[StepRequest, StepScope, (patch: StepPatch) => StepRequest]>;
  on_event?: SyncHook<[SessionEvent]>;
}

export function plugin_failed(plugin: string, hook: string, cause: unknown): DowncityError {
  return new DowncityError("PLUGIN_FAILED", `Plugin "${plugin}" failed in ${hook}: ${message_of(cause)}`, { cause });
}

export function compose_hooks(plugins: readonly EnteredPlugin[]): HookSet {
  const hooks: HookSet = {};
  for (const plugin of plugins) {
    tap_tool_hooks(hooks, plugin);
    tap_step_hooks(hooks, plugin);
  }
  return hooks;
}

function tap_tool_hooks(hooks: HookSet, plugin: EnteredPlugin): void {
  const { name, definition } = plugin;

  if (definition.tool_input) {
    hooks.tool_input ??= new tapable.AsyncSeriesWaterfallHook(["call", "context_for", "revalidate"]);
    hooks.tool_input.tapPromise(name, (call, context_for, revalidate) =>
      attributed(name, "tool_input", async () => {
        // A hook gets a copy, so that it cannot change the input other than by returning it for validation.
        const input = await definition.tool_input?.(copy_of(call), context_for(plugin));
        return input === undefined ? call : { ...call, input: await revalidate(input) };
      }),
    );
  }

  if (definition.before_tool) {
    hooks.before_tool ??= new tapable.AsyncSeriesHook(["call", "context_for", "judgement"]);
    hooks.before_tool.tapPromise(name, async (call, context_for, judgement) => {
      const deny = (reason?: string, cause?: unknown) =>
        new DowncityError("TOOL_DENIED", `Plugin "${name}" denied ${call.name}${reason ? `: ${reason}` : "."}`, {
          cause,
        });
      let verdict: Verdict;
      try {
        verdict = (await definition.before_tool?.(copy_of(call), context_for(plugin))) ?? "allow";
        if (typeof verdict === "object") refuse_unknown("A verdict", verdict, ["decision", "reason", "narrow"]);
      } catch (cause) {
        throw deny(message_of(cause), cause);
      }
      const { decision, reason, narrow }: Exclude<Verdict, string> =
        typeof verdict === "string" ? { decision: verdict } : verdict;
      const checked = (context: CallContext) => {
        try {
          const members = narrow?.(context) ?? {};
          refuse_unknown("A call's context", members, [
            ...Object.getOwnPropertyNames(plugin.context),
            ...Object.keys(context),
          ]);
          return members;
        } catch (cause) {
          throw deny(message_of(cause), cause);
        }
      };
      if (narrow) judgement.narrowings = [...(judgement.narrowings ?? []), checked];
      if (decision === "allow") return;
      if (decision === "deny") throw deny(reason);
      if (decision !== "ask") throw deny('its before_tool hook returned neither "allow", "ask" nor "deny".');
      judgement.ask = true;
      judgement.reason ??= reason;
    });
  }

  if (definition.after_tool) {
    hooks.after_tool ??= new tapable.AsyncSeriesWaterfallHook(["call", "context_for"]);
    hooks.after_tool.tapPromise(name, (call, context_for) =>
      attributed(name, `after_tool, once ${call.name} had run`, async () => {
        const output = await definition.after_tool?.(call, context_for(plugin));
        return output === undefined ? call : { ...call, output };
      }),
    );
  }
}

function tap_step_hooks(hooks: HookSet, plugin: EnteredPlugin): void {
  const { name, definition } = plugin;
  const { instruction } = definition;
  const context = (session_id: string, turn_id: string, env: Env): StepContext =>
    plugin.complete({ ...plugin.values, env, session_id, turn_id });

  if (instruction) {
    hooks.instruction ??= new tapable.AsyncSeriesHook(["texts", "scope"]);
    hooks.instruction.tapPromise(name, (texts, { session_id, turn_id, env }) =>
      attributed(name, "instruction", async () => {
        const text =
          typeof instruction === "string" ? instruction : await instruction(context(session_id, turn_id, env));
        if (text?.trim()) texts.push(text);
      }),
    );
  }

  if (definition.before_step) {
    hooks.before_step ??= new tapable.AsyncSeriesWaterfallHook(["request", "scope", "apply"]);
    hooks.before_step.tapPromise(name, (request, { session_id, turn_id, env }, apply) =>
      attributed(name, "before_step", async () => {
        const patch = await definition.before_step?.(request, context(session_id, turn_id, env));
        return patch ? apply(patch) : request;
      }),
    );
  }

  if (definition.on_event) {
    const log = (error: unknown) =>
      plugin.context.logger.error(plugin_failed(name, "on_event", error).message, { error });
    let last: StepContext | undefined;
    hooks.on_event ??= new tapable.SyncHook(["event"]);
    hooks.on_event.tap(name, (event) => {
      try {
        const { session_id, turn_id } = event;
        const { env } = plugin.context;
        // The many deltas of one reply share a context.
        if (last?.turn_id !== turn_id || last.session_id !== session_id || last.env !== env)
          last = context(session_id, turn_id, env);
        const observing = definition.on_event?.(event, last);
        if (is_promise(observing)) plugin.activity.track(observing).then(undefined, log);
      } catch (error) {
        log(error);
      }
    });
  }
}

async function attributed<T>(plugin: string, hook: string, run: () => Awaitable<T>): Promise<T> {
  try {
    return await run();
  } catch (cause) {
    throw plugin_failed(plugin, hook, cause);
  }
}

function copy_of(call: ToolCall): ToolCall {
  return { ...call, input: copy_plain(call.input) };
}
