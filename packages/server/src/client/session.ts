import type { Message, PromptOptions, SessionEvent, StandardSchema, Turn } from "@downcity/plugin-api";
import { ignore } from "@downcity/support";
import { invalid_option } from "@downcity/workspace/checks";
import { DowncityError, type OutputOf, type Schema } from "@downcity/workspace/protocol";
import { BaseSession, prompt_body } from "./base-session.ts";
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
  approvals: [],
};

/** A session of an Agent on a server. */
export class RemoteSession extends BaseSession<Message, SessionEvent, SessionState> {
  protected readonly empty = EMPTY;
  #model: string | undefined;

  async prompt<Output extends Schema>(options: PromptOptions<Output>): Promise<Turn<OutputOf<Output>>> {
    const { output, signal, limits, ...prompt } = prompt_body(options);
    const schema = output && "~standard" in output ? (output as StandardSchema) : undefined;
    const body = {
      ...prompt,
      output: schema ? json_schema_of(schema) : output,
      // JSON has no Infinity.
      limits: limits && JSON.parse(JSON.stringify(limits, (_, n) => (n === Infinity ? Number.MAX_SAFE_INTEGER : n))),
    };
    const { turn_id } = await this.order.run(() => this.#command<Required<Started>>("prompt", body));
    const turn = this.#turn(turn_id, schema);
    if (signal) this.#stop_on(signal, turn);
    return turn as Turn<OutputOf<Output>>;
  }

  async active_turn(): Promise<Turn | undefined> {
    return this.#started(await this.endpoint.at(["turn"]).send<Started>());
  }

  async resume(): Promise<Turn | undefined> {
    return this.#started(await this.#command("resume", {}));
  }

  /** Chooses one of the server's text models by name, from the next checkpoint until the session is closed. */
  async set(settings: { model: string }): Promise<void> {
    const model = settings?.model;
    if (typeof model !== "string") throw invalid_option("model", "the name of one of the server's text models", model);
    await this.order.run(async () => {
      await this.post("set", settings);
      this.#model = model;
    });
  }

  async compact(): Promise<void> {
    await this.order.pending;
    await this.post("compact", { model: this.#model }, { once: true });
  }

  async fork(options: { message_id?: string } = {}): Promise<RemoteSession> {
    const fork = new RemoteSession(this.sessions, await this.post<{ id: string }>("fork", options, { once: true }));
    fork.#model = this.#model;
    return fork;
  }

  async respond(answer: { approval_id: string; approved: boolean }): Promise<Turn> {
    return this.#turn((await this.#command<Required<Started>>("respond", answer)).turn_id);
  }

  /** This stops the turn under way, for every client. To leave a session alone, just unsubscribe. */
  async close(): Promise<void> {
    await this.order.pending;
    await this.post("close", {});
    this.subscriptions.clear();
    this.#model = undefined;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  /** The chosen model goes with each command, since each may reach another host. */
  #command<Result = Started>(name: string, body: object): Promise<Result> {
    return this.post(name, { ...body, model: this.#model });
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

function json_schema_of({ "~standard": { jsonSchema, vendor } }: StandardSchema): object {
  try {
    const { $schema: _, ...json } = (jsonSchema as NonNullable<typeof jsonSchema>).input({ target: "draft-07" });
    return json;
  } catch (cause) {
    const message = `This ${vendor} schema cannot be sent as JSON Schema. Use zod 4.2 or newer, and types that JSON has.`;
    throw new DowncityError("INVALID_SCHEMA", message, { cause });
  }
}
