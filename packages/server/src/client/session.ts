import type {
  ApprovalAnswer,
  CommandResult,
  ContextUse,
  Message,
  ModelChoice,
  PromptOptions,
  QuestionAnswer,
  Session,
  SessionEvent,
  SessionInfo,
  StandardSchema,
  Turn,
} from "@downcity/plugin-api";
import { ignore } from "@downcity/support";
import { invalid_option, is_object } from "@downcity/workspace/checks";
import { DowncityError, type OutputOf, type Schema } from "@downcity/workspace/protocol";
import { answer_body, BaseSession, prompt_body } from "./base-session.ts";
import { RemoteTurn } from "./turn.ts";
import type { SessionState } from "./types.ts";

type Started = { turn_id?: string };

const EMPTY: SessionState = {
  start: 0,
  messages: [],
  queued: [],
  status: "idle",
  text: "",
  reasoning: "",
  outputs: {},
  running: [],
  endings: {},
  approvals: [],
  questions: [],
  shown: [],
  title: "",
  children: [],
};

/** How long a prompt that waits in a `before_prompt` hook holds up the calls behind it. */
const FIRST_WAIT_MS = 1000;
const LATER_WAIT_MS = 10_000;

/** A session of an Agent on a server. */
export class RemoteSession extends BaseSession<Message, SessionEvent, SessionState> implements Session {
  protected readonly empty = EMPTY;

  async prompt<Output extends Schema>(options: PromptOptions<Output>): Promise<Turn<OutputOf<Output>>> {
    const { output, signal, limits, ...prompt } = prompt_body(options);
    const schema = output && "~standard" in output ? (output as StandardSchema) : undefined;
    const body = {
      ...prompt,
      output: schema ? json_schema_of(schema) : output,
      // JSON has no Infinity.
      limits: limits && JSON.parse(JSON.stringify(limits, (_, n) => (n === Infinity ? Number.MAX_SAFE_INTEGER : n))),
    };
    const send = (ms: number) =>
      this.post<Started>("prompt", { ...body, wait_ms: Math.min(ms, this.endpoint.connection.silence_ms / 2) });
    let { turn_id } = await this.order.run(() => send(FIRST_WAIT_MS));
    while (turn_id === undefined) ({ turn_id } = await send(LATER_WAIT_MS));
    const turn = this.#turn(turn_id, schema);
    if (signal) this.#stop_on(signal, turn);
    return turn as Turn<OutputOf<Output>>;
  }

  async active_turn(): Promise<Turn | undefined> {
    return this.#started(await this.endpoint.at(["turn"]).send<Started>());
  }

  async resume(): Promise<Turn | undefined> {
    return this.#started(await this.post("resume", {}));
  }

  async info(): Promise<SessionInfo> {
    await this.order.pending;
    return this.endpoint.send();
  }

  async context(): Promise<ContextUse> {
    await this.order.pending;
    return this.endpoint.at(["context"]).send();
  }

  /** `model` is the name of one of the server's text models. */
  async set(settings: { model?: ModelChoice; title?: string }): Promise<void> {
    if (!is_object(settings)) throw invalid_option("settings", "an object such as { model, title }", settings);
    check_model_name(settings.model);
    await this.order.run(() => this.post("set", settings));
  }

  /**
   * The client never starts it twice. If it asked a question, and ends on another host or after a restart, its text or error
   * is shown in the session instead. If it had neither asked nor prompted, and the host no longer knows it, it fails with
   * `OUTCOME_UNKNOWN`.
   */
  async command(command: { name: string; args?: string }): Promise<CommandResult> {
    const { turn_id, ...result } = await this.run_command<Started & { text?: string }>(["commands"], command);
    return turn_id === undefined ? result : { ...result, turn: this.#turn(turn_id) };
  }

  async compact(options: { instruction?: string | undefined } = {}): Promise<void> {
    await this.order.pending;
    await this.post("compact", options, { once: true });
  }

  async fork(options: { message_id?: string } = {}): Promise<RemoteSession> {
    return new RemoteSession(this.sessions, await this.post<{ id: string }>("fork", options, { once: true }));
  }

  async respond(answer: ApprovalAnswer): Promise<Turn> {
    return this.#turn((await this.post<Started>("respond", answer_body(answer))).turn_id ?? "");
  }

  async answer(answer: QuestionAnswer): Promise<Turn> {
    return this.#turn((await this.post<Started>("answer", answer_body(answer))).turn_id ?? "");
  }

  /** This stops the turn under way, for every client. To leave a session alone, just unsubscribe. */
  async close(): Promise<void> {
    await this.order.pending;
    await this.post("close", {});
    this.subscriptions.clear();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  #started({ turn_id }: Started): Turn | undefined {
    return turn_id === undefined ? undefined : this.#turn(turn_id);
  }

  #turn(turn_id: string, schema?: StandardSchema): Turn {
    return new RemoteTurn(this.endpoint, { session_id: this.id, turn_id, schema });
  }

  #stop_on(signal: AbortSignal, turn: Turn): void {
    const stop = () => void this.post("stop", { turn_id: turn.id }).catch(ignore);
    if (signal.aborted) stop();
    else signal.addEventListener("abort", stop, { once: true });
    void turn.finished.then(() => signal.removeEventListener("abort", stop));
  }
}

export function check_model_name(model: unknown): void {
  if (model === undefined || typeof model === "string") return;
  throw invalid_option("model", "the name of one of the server's text models", model);
}

function json_schema_of({ "~standard": { jsonSchema, vendor } }: StandardSchema): object {
  try {
    const { $schema: _, ...json } = (jsonSchema as NonNullable<typeof jsonSchema>).input({ target: "draft-07" });
    return json;
  } catch (cause) {
    const message = `This ${vendor} schema cannot be sent as JSON Schema. Use zod 4.2 or newer, and types that JSON has.`;
    throw new DowncityError("INVALID_SCHEMA", message, { cause });
  }
}
