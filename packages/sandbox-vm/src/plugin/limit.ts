import type {
  CallContext,
  Caller,
  PluginSessions,
  Schedule,
  SessionSummary,
  ToolCall,
  Verdict,
  WorkspaceFiles,
} from "@downcity/plugin-api";
import { type Grant, type Grants, grants_for } from "./grants.ts";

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

type Limited = Pick<CallContext, "files" | "shell" | "env" | "sessions">;

/** The parts of a context that reach the project, cut down to what the isolated `plugin` was granted. */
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
    sessions: own_sessions(plugin, () => {
      grants.require(plugin, "use sessions", "sessions");
      return context.sessions;
    }),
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

/** Starts the id of each session that the plugin creates, so that its limits hold after a restart and in any process. */
function session_prefix(plugin: string): string {
  return `${plugin}.isolated.`;
}

/** Only the sessions that the plugin created. The user's are neither listed nor opened. */
function own_sessions(plugin: string, all: () => PluginSessions): PluginSessions {
  const prefix = session_prefix(plugin);
  const own = (id: string) => (id.startsWith(prefix) ? id : prefix + id);
  return {
    create: async (options) => all().create({ ...options, id: own(options?.id ?? crypto.randomUUID()) }),
    get: async (id) => all().get(own(id)),
    async list({ limit = 50, cursor = "0", ...rest } = {}) {
      const start = Number(cursor) || 0;
      const end = start + limit;
      const found: SessionSummary[] = [];
      let next: string | undefined;
      do {
        const page = await all().list({ ...rest, limit: 500, ...(next && { cursor: next }) });
        found.push(...page.items.filter(({ id }) => id.startsWith(prefix)));
        next = page.next_cursor;
      } while (next && found.length <= end);
      return { items: found.slice(start, end), ...(found.length > end && { next_cursor: String(end) }) };
    },
  };
}
