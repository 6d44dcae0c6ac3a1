import { is_downcity_error, type UserContext } from "@downcity/plugin-api";
import type { Mode, Options } from "./options.ts";

export interface ModeState {
  /** The sessions last seen in plan mode, for code that cannot read their `session_storage`. */
  readonly planning: Set<string | undefined>;
  /** For each shell session that can write, the session that started it and that one's ancestors. */
  readonly shells: Map<string, string[]>;
}

type Context = UserContext<Options, ModeState>;

const KEY = "mode";

export const ABOUT: Record<Mode, string> = {
  auto: "Calls run unasked, unless a rule says otherwise.",
  ask: "Commands and changes are asked about, unless a rule allows them.",
  plan: "The project is read-only.",
};

/** Undefined in a child that has none of its own. Its calls are judged for its ancestors too. */
export async function mode_of(context: Context): Promise<Mode | undefined> {
  const { session_id, parent_session_id, session_storage, options, state } = context;
  const stored = session_id === undefined ? undefined : await session_storage.get<Mode>(KEY);
  const mode = stored ?? (parent_session_id === undefined ? options.mode : undefined);
  state.planning[mode === "plan" ? "add" : "delete"](session_id);
  return mode;
}

export const status_of = (mode: Mode) => `Mode: ${mode}`;

export async function set_mode(mode: Mode, context: Context): Promise<void> {
  await context.session_storage.set(KEY, mode);
  await mode_of(context);
  await context.show({ place: "status", markdown: status_of(mode) });
}

/** Stores and shows a new session's mode, unless that is `auto`. */
export async function adopt_default(context: Context): Promise<void> {
  const { options, parent_session_id, session_storage } = context;
  if (options.mode === "auto" || parent_session_id !== undefined) return;
  if ((await session_storage.get(KEY)) === undefined) await set_mode(options.mode, context);
}

/** The ids of the session and of its ancestors. */
export async function lineage_of({ session_id, parent_session_id, sessions }: Context): Promise<string[]> {
  const ids = session_id === undefined ? [] : [session_id];
  for (let id = parent_session_id; id !== undefined; id = (await (await sessions.get(id)).info()).parent) ids.push(id);
  return ids;
}

/** Stops the shell sessions whose starters are in plan mode now, and counts them. */
export async function stop_shells({ state, call_tool }: Context): Promise<number> {
  let stopped = 0;
  for (const [id, owners] of state.shells) {
    if (!owners.some((owner) => state.planning.has(owner))) continue;
    try {
      await call_tool({ name: "shell_session", input: { action: "stop", session_id: id } });
      stopped++;
    } catch (error) {
      if (!is_downcity_error(error, "SHELL_SESSION_NOT_FOUND")) throw error;
    }
    state.shells.delete(id);
  }
  return stopped;
}
