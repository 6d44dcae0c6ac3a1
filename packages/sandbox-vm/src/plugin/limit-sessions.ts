// Sessions as an isolated plugin, and a call that it causes, may use them.
import type { PluginSessions, Session, SessionRef, SessionSummary, UserContext } from "@downcity/plugin-api";
import { DowncityError } from "@downcity/workspace";
import type { Grant, Grants } from "./grants.ts";

type Method = Exclude<keyof Session, "id" | "fork">;

/** What each method needs in a session of the user's. One that returns a turn shows the conversation too. */
const METHOD_GRANTS: Record<Method, Grant[]> = {
  info: ["session:read"],
  messages: ["session:read"],
  context: ["session:read"],
  shown: ["session:read"],
  approvals: ["session:read"],
  questions: ["session:read"],
  subscribe: ["session:read"],
  active_turn: ["session:read"],
  set: ["session:set"],
  prompt: ["session:prompt", "session:read"],
  resume: ["session:prompt", "session:read"],
  stop: ["session:prompt"],
  compact: ["session:prompt"],
  close: ["session:prompt"],
  respond: ["session:answer", "session:read"],
  answer: ["session:answer", "session:read"],
  command: ["session:command", "session:read"],
};

/** These act as the user, past the limits of the plugin's own sessions, so they are needed there too. */
const NEEDED_EVERYWHERE: Grant[] = ["session:answer", "session:command"];

/** Starts the id of each session that the plugin creates, so that its limits hold after a restart and in any process. */
export function session_prefix(plugin: string): string {
  return `${plugin}.isolated.`;
}

export function limit_session(session: Session, plugin: string, grants: Grants): Session {
  const is_own = session.id.startsWith(session_prefix(plugin)) && grants.has("sessions");
  const methods = Object.entries(METHOD_GRANTS).map(([method, all]) => {
    const needed = is_own ? all.filter((grant) => NEEDED_EVERYWHERE.includes(grant)) : all;
    const run = (...args: unknown[]) => {
      grants.require(plugin, `use session.${method}`, ...needed);
      if (method === "prompt" && Object(args[0]).metadata) grants.require(plugin, "give a prompt metadata", "metadata");
      return Reflect.apply(session[method as Method], session, args);
    };
    return [method, method === "subscribe" ? run : async (...args: unknown[]) => run(...args)];
  });
  async function fork(): Promise<never> {
    const fault = `Isolated plugin "${plugin}" can never fork a session, as its limits would not hold in the fork`;
    throw new DowncityError("NOT_GRANTED", `${fault}. Run it without isolate if it must.`);
  }
  return { ...Object.fromEntries(methods), id: session.id, fork };
}

/** The sessions that the plugin created, and the context's own with its ancestors. No other is listed or opened. */
export function limit_sessions(context: UserContext, plugin: string, grants: Grants): PluginSessions {
  const prefix = session_prefix(plugin);
  const own = (id: string) => (id.startsWith(prefix) ? id : prefix + id);
  const limited = (session: Session) => limit_session(session, plugin, grants);
  const all = (user?: string) => {
    if (user !== undefined) grants.require(plugin, "name a session's user", "metadata");
    grants.require(plugin, "use sessions", "sessions");
    return context.sessions;
  };

  async function find(id: string): Promise<Session> {
    let { session } = context;
    let parent = context.parent_session_id;
    while (session?.id !== id && parent !== undefined) {
      session = await context.sessions.get(parent);
      parent = (await session.info()).parent;
    }
    return session?.id === id ? session : all().get(own(id));
  }

  const parent_of = async (ref: SessionRef | undefined) =>
    ref === undefined ? undefined : (await find(typeof ref === "string" ? ref : ref.id)).id;

  return {
    async create({ id = crypto.randomUUID(), parent, ...rest } = {}) {
      return limited(await all(rest.user).create({ ...rest, id: own(id), parent: await parent_of(parent) }));
    },
    get: async (id) => limited(await find(id)),
    async list({ limit = 50, cursor = "0", parent, ...rest } = {}) {
      const start = Number(cursor) || 0;
      const end = start + limit;
      const options = { ...rest, limit: 500, parent: await parent_of(parent) };
      const found: SessionSummary[] = [];
      let next: string | undefined;
      do {
        const page = await all(rest.user).list({ ...options, ...(next && { cursor: next }) });
        found.push(...page.items.filter(({ id }) => id.startsWith(prefix)));
        next = page.next_cursor;
      } while (next && found.length <= end);
      return { items: found.slice(start, end), ...(found.length > end && { next_cursor: String(end) }) };
    },
  };
}
