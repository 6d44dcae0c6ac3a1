// The contexts as the plugin sees them. They only forward: the host decides what is allowed.

import {
  type Awaitable,
  type CallContext,
  changed_value,
  DowncityError,
  type Env,
  type Generated,
  type GenerateOptions,
  type Logger,
  type PluginStorage,
  type Schema,
  value_json,
  type WorkspaceFiles,
  type WorkspaceShell,
} from "@downcity/plugin-api";
import { Queue } from "@downcity/workspace/async";
import { type Invocation, not_granted_message, type ScopeInfo } from "../../wire/plugin.ts";
import { encode } from "../platform/text.ts";
import { close_channel, host, open_channel, type Use } from "./channels.ts";
import { parse, with_schema } from "./schema.ts";
import { session_of, sessions_of } from "./sessions.ts";

export interface Scope extends ScopeInfo {
  readonly lifetime: AbortController;
  /** The variables that came with the latest call. */
  env: Env | undefined;
  state?: unknown;
}

export function logger_of(scope?: number): Logger {
  const plain = (_: string, value: unknown) => {
    if (value instanceof Error) return { name: value.name, message: value.message };
    return typeof value === "bigint" ? String(value) : value;
  };
  const at = (level: string) => (message: string, data?: object) => {
    try {
      host.notify("log", {
        scope,
        level,
        message: String(message),
        data: data && JSON.parse(JSON.stringify(data, plain)),
      });
    } catch (error) {
      host.notify("log", { scope, level, message: `${String(message).slice(0, 1000)} (cut short: ${error})` });
    }
  };
  return { debug: at("debug"), info: at("info"), warn: at("warn"), error: at("error") };
}

/** `signal` is given where it is not that of the scope. */
export function context_of(scope: Scope, options: unknown, invocation: Invocation, signal?: AbortSignal): CallContext {
  const { agent_id, plugin_name, workspace } = scope;
  const { call, context: held, members } = invocation;
  const base = {
    agent_id,
    plugin_name,
    options,
    logger: logger_of(scope.scope),
    signal: signal ?? scope.lifetime.signal,
  };
  if (!workspace) return base as CallContext;

  const use: Use = (method, args = {}, bytes) =>
    host.call("use", { scope: scope.scope, call, context: held, method, args }, bytes);
  const context = {
    ...base,
    workspace_id: workspace.workspace_id,
    workspace_path: workspace.workspace_path,
    state: scope.state,
    ...members,
    files: files_of(use),
    shell: workspace.has_shell ? shell_of(use) : undefined,
    storage: storage_of(use, "storage"),
    protect: () => refuse("An isolated plugin cannot protect files, as it runs nothing outside the sandbox."),
    refresh_actions: () => use("refresh_actions"),
    schedule: {
      set: (job: object) => use("schedule.set", job),
      remove: (id: string) => use("schedule.remove", { id }),
      list: () => use("schedule.list"),
    },
    sessions: sessions_of(use),
    call_tool: (request: object) => use("call_tool", request),
    ...(held !== undefined && user_members(use, members.session_id)),
    ...(members.caller && {
      report: (chunk: object) => host.notify("report", { ...chunk, call }),
      list_tools: () => use("list_tools"),
    }),
  };
  const env = () => (signal ? invocation.env : scope.env);
  // What would throw is not enumerable, so that a context can be copied.
  return Object.defineProperties(context, {
    env: {
      enumerable: env() !== undefined,
      get: () => env() ?? refuse(not_granted_message(plugin_name, "read env", "env")),
    },
    metadata: {
      enumerable: invocation.metadata !== undefined,
      get: () => invocation.metadata ?? refuse(not_granted_message(plugin_name, "read metadata", "metadata")),
    },
    data_path: { get: () => refuse("An isolated plugin has no data_path, as it has no file system. Use storage.") },
  }) as unknown as CallContext;
}

function user_members(use: Use, session_id: string | undefined) {
  return {
    session: session_id === undefined ? undefined : session_of(use, session_id),
    session_storage: storage_of(use, "session_storage"),
    show: (options: object) => use("show", options),
    async ask({ schema, ...question }: { schema?: Schema }) {
      return parse(schema, await with_schema(schema, (remote) => use("ask", { ...question, schema: remote })));
    },
    async generate({ output, ...options }: GenerateOptions): Promise<Generated> {
      const result = await with_schema(output, (remote) => use<Generated>("generate", { ...options, output: remote }));
      return { ...result, output: await parse(output, result.output) };
    },
  };
}

function refuse(message: string): never {
  throw new DowncityError("NOT_GRANTED", message);
}

function files_of(use: Use): WorkspaceFiles {
  return {
    read_text: (path) => use("files.read_text", { path }),
    read_bytes: (path) => use("files.read_bytes", { path }),
    write: (path, content) => use("files.write", { path }, typeof content === "string" ? encode(content) : content),
    stat: (path, options) => use("files.stat", { ...options, path }),
    list: (path) => use("files.list", { path }),
    find: (pattern, options) => use("files.find", { ...options, pattern }),
    make_directory: (path) => use("files.make_directory", { path }),
    remove: (path, options) => use("files.remove", { ...options, path }),
    move: (from, to) => use("files.move", { from, to }),
  };
}

function shell_of(use: Use): WorkspaceShell {
  return {
    async exec({ signal, on_output, ...request }) {
      signal?.throwIfAborted();
      const channel = open_channel(on_output ?? (() => {}));
      const close = () => close_channel(channel);
      signal?.addEventListener("abort", close);
      try {
        return await use("shell.exec", { ...request, channel, streams: on_output !== undefined });
      } catch (error) {
        throw signal?.aborted ? signal.reason : error;
      } finally {
        signal?.removeEventListener("abort", close);
        close();
      }
    },
  };
}

/** The queue of `storage.update` calls. With it, only a write from another process makes one retry. */
const updates = new Queue();

function storage_of(use: Use, member: "storage" | "session_storage"): PluginStorage {
  async function update<Value>(key: string, change: (value: Value | undefined) => Awaitable<Value>): Promise<Value> {
    for (;;) {
      const current = await use<Value | undefined>(`${member}.get`, { key });
      const expected = JSON.stringify(current);
      const value = await changed_value(key, change(current));
      if (value !== undefined) value_json(key, value);
      if (await use(`${member}.swap`, { key, value, expected })) return value;
    }
  }
  return {
    get: (key) => use(`${member}.get`, { key }),
    async set(key, value) {
      if (value !== undefined) value_json(key, value);
      await use(`${member}.set`, { key, value });
    },
    delete: (key) => use(`${member}.delete`, { key }),
    keys: () => use(`${member}.keys`),
    update: (key, change) => updates.run(() => update(key, change)),
  };
}
