import type { CallContext, Caller, Schedule, ToolCall, Verdict, WorkspaceFiles } from "@downcity/plugin-api";
import { type Grant, type Grants, grants_for } from "./grants.ts";
import { limit_session, limit_sessions, session_prefix } from "./limit-sessions.ts";

const FILE_GRANTS: Record<keyof WorkspaceFiles, Grant> = {
  read_text: "files:read",
  read_bytes: "files:read",
  stat: "files:read",
  list: "files:read",
  find: "files:read",
  write: "files:write",
  make_directory: "files:write",
  remove: "files:write",
  move: "files:write",
};

type Limited = Pick<CallContext, "files" | "shell" | "env" | "generate" | "session" | "sessions">;

/** The parts of a context that reach the project, a model or a session, cut down to what the isolated `plugin` was granted. */
export function limit_context(context: CallContext, plugin: string, grants: Grants): Limited {
  const env = grants.has("env") ? context.env : {};
  const files = Object.entries(FILE_GRANTS).map(([method, grant]) => [
    method,
    async (...args: unknown[]) => {
      grants.require(plugin, `use files.${method}`, grant);
      return Reflect.apply(context.files[method as keyof WorkspaceFiles], context.files, args);
    },
  ]);
  const { shell } = context;
  return {
    env,
    files: Object.fromEntries(files),
    shell: shell && {
      async exec(request) {
        grants.require(plugin, "run commands", "shell");
        return shell.exec({ ...request, env: request.env ?? env });
      },
      ...(grants.has("shell") && shell.spawn && { spawn: shell.spawn }),
    },
    async generate(options) {
      grants.require(plugin, "call a model", "generate");
      return context.generate(options);
    },
    session: context.session && limit_session(context.session, plugin, grants),
    sessions: limit_sessions(context, plugin, grants),
  };
}

/** Judges a call that the isolated plugin caused, however indirectly. Undefined for any other call. */
export function limit_call(call: ToolCall, context: CallContext, grants: Grants): Exclude<Verdict, string> | undefined {
  const plugin = context.plugin_name;
  const caused = comes_from(context.caller, plugin) || context.session_id?.startsWith(session_prefix(plugin));
  if (!caused || call.source === `plugin:${plugin}`) return undefined;
  grants.require(plugin, `cause a call of ${call.name}`, ...grants_for(call));
  // The grants that were just checked cover all that a built-in tool does, but for the variables that commands get.
  if (call.source === "workspace")
    return { decision: "allow", narrow: ({ env }) => ({ env: grants.has("env") ? env : {} }) };
  return {
    decision: "allow",
    narrow: (theirs) => ({
      ...limit_context(theirs, plugin, grants),
      schedule: limit_schedule(theirs, plugin, grants),
    }),
  };
}

function comes_from(caller: Caller, plugin: string): boolean {
  return caller.type === "plugin" && (caller.plugin === plugin || comes_from(caller.via, plugin));
}

/** Another plugin's job runs later with that plugin's rights. So causing one to be set takes nearly every grant. */
function limit_schedule({ schedule }: CallContext, plugin: string, grants: Grants): Schedule {
  const check = (...more: Grant[]) => grants.require(plugin, "have another plugin schedule a job", "schedule", ...more);
  return {
    list: async () => schedule.list(),
    async remove(id) {
      check();
      return schedule.remove(id);
    },
    async set(job) {
      check("shell", "files:read", "files:write", "env", "sessions");
      return schedule.set(job);
    },
  };
}
