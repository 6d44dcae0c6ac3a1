// A plugin's command may wait for the user for as long as it likes, so it outlives the request that started it.
import type { SessionController, SessionState } from "@downcity/host/session";
import type { ErrorInfo } from "@downcity/plugin-api";
import { abortable, error_info, ignore, in_background, sleep } from "@downcity/support";
import { DowncityError } from "@downcity/workspace/protocol";
import { error_response } from "../errors.ts";
import type { Settings } from "../options.ts";
import { type EventStream, frame } from "./event-stream.ts";
import { ResumeCache } from "./resume-cache.ts";

/** A session in which commands run: an Agent's, or a member's in a chat. */
export interface CommandSession {
  /** Unique among the sessions that the server has. */
  readonly key: string;
  readonly controller: SessionController;
  /** Up to date. */
  state(): Promise<SessionState>;
  /** What became of the prompt of the command with this id. Empty if it gave none. */
  prompt_of(id: string): Promise<object>;
}

interface Outcome {
  text?: string | undefined;
  error?: ErrorInfo;
}

interface Run {
  outcome: Promise<Outcome>;
  /** Whether a caller has been sent the outcome. */
  is_sent: boolean;
}

/** How long an outcome waits for its caller to reconnect. Longer than the client's longest wait between two tries. */
const RECONNECT_MS = 4000;
const POLL_MS = 250;

export class Commands {
  readonly #settings: Settings;
  readonly #running = new Map<string, Run>();
  readonly #finished: ResumeCache<Run>;

  constructor(settings: Settings, closed: AbortSignal) {
    this.#settings = settings;
    this.#finished = new ResumeCache(settings, closed);
  }

  /** Whether this process or the session's log knows of the command. The log does once it has asked or prompted. */
  async has(session: CommandSession, id: string): Promise<boolean> {
    if (this.#find(session, id)) return true;
    const has_asked = requests_of(await session.state(), id).length > 0;
    return has_asked || Object.keys(await session.prompt_of(id)).length > 0;
  }

  /** Does nothing if this process has started the command already. */
  start(session: CommandSession, id: string, command: () => Promise<Outcome>): void {
    if (this.#find(session, id)) return;
    const key = session.key + id;
    const failed = async (error: unknown) => (await error_response(error, this.#settings.on_error).json()) as Outcome;
    const run = { outcome: command().then(({ text }) => ({ text }), failed), is_sent: false };
    this.#running.set(key, run);
    void run.outcome.then(() => {
      this.#running.delete(key);
      this.#finished.set(key, run);
      in_background(setTimeout(() => show_unsent(session, id, run).catch(ignore), RECONNECT_MS));
    });
  }

  /** Sends the command's id, and its outcome once there is one. */
  async send(session: CommandSession, id: string, stream: EventStream): Promise<void> {
    const run = this.#find(session, id);
    await stream.send(frame({ id }, { event: "open" }));
    const outcome = await abortable(run?.outcome ?? this.#follow(session, id, stream.signal), stream.signal);
    await stream.send(frame({ ...outcome, ...(await session.prompt_of(id)) }));
    if (run) run.is_sent = true;
  }

  #find({ key }: CommandSession, id: string): Run | undefined {
    return this.#running.get(key + id) ?? this.#finished.get(key + id);
  }

  /** The outcome, as far as the log tells, of a command that another process began. Its text is shown in the session. */
  async #follow(session: CommandSession, id: string, signal: AbortSignal): Promise<Outcome> {
    for (let waited_at = Date.now(); Date.now() - waited_at < this.#settings.resume_ms + POLL_MS * 2; ) {
      const state = await session.state();
      const own = requests_of(state, id);
      if (!own.some((entry) => state.requests.open.has(entry.id))) {
        const stopped = { code: "TURN_STOPPED", message: "The command was stopped before it had its answer." };
        return own.every((entry) => entry.answer) ? {} : { error: stopped };
      }
      if (own.some((entry) => state.requests.is_pending(entry))) waited_at = Date.now();
      await sleep(POLL_MS, signal);
    }
    return { error: error_info(outcome_unknown(id)) };
  }
}

export function outcome_unknown(id: string): DowncityError {
  const message = `This host cannot tell what became of command ${id}. Check its effect before you run it again.`;
  return new DowncityError("OUTCOME_UNKNOWN", message);
}

function requests_of({ requests }: SessionState, id: string) {
  return [...requests.all.values()].filter(({ request }) => request.command?.id === id);
}

/** If a command had its answers and its caller has gone, its text is shown in the session, as it is after a restart. */
async function show_unsent({ controller }: CommandSession, id: string, run: Run): Promise<void> {
  const { text, error } = await run.outcome;
  const markdown = text ?? error?.message;
  const own = requests_of(controller.journal.state, id);
  if (run.is_sent || !markdown || own.length === 0 || !own.every((entry) => entry.answer)) return;
  run.outcome = Promise.resolve({ error });
  await controller.link.origin(controller.outside).show({ id: `/${id}`, place: "message", markdown });
}
