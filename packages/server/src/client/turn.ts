import { EventDeduplicator, EventFeed, NO_USAGE } from "@downcity/host/events";
import type { SessionEvent, StandardSchema, Turn, TurnResult } from "@downcity/plugin-api";
import { error_info } from "@downcity/support";
import { DowncityError, message_of } from "@downcity/workspace/protocol";
import type { Endpoint } from "./endpoint.ts";
import { follow } from "./event-stream.ts";

interface TurnOptions {
  session_id: string;
  /** Empty for the finished turn that an answer gives when no turn had asked. */
  turn_id: string;
  /** Validates and transforms the `output` that the server sends. */
  schema?: StandardSchema | undefined;
}

/** A turn on a server. It takes a connection only once it is iterated or awaited, since a browser has just six. */
export class RemoteTurn implements Turn {
  readonly id: string;
  readonly #endpoint: Endpoint;
  readonly #options: TurnOptions;
  readonly #events = new EventFeed();
  #finished: Promise<TurnResult> | undefined;

  constructor(session: Endpoint, options: TurnOptions) {
    this.id = options.turn_id;
    this.#endpoint = session.at(["turns", this.id, "events"]);
    this.#options = options;
  }

  /** If the server stays away for `reconnect_ms`, this has the error `CONNECTION_FAILED`, and the turn may go on there. */
  get finished(): Promise<TurnResult> {
    this.#finished ??= this.#read();
    return this.#finished;
  }

  [Symbol.asyncIterator](): AsyncIterator<SessionEvent> {
    void this.finished;
    return this.#events[Symbol.asyncIterator]();
  }

  async #read(): Promise<TurnResult> {
    const { session_id, turn_id, schema } = this.#options;
    const deduplicator = new EventDeduplicator();
    let last: SessionEvent | undefined;
    try {
      if (turn_id === "") {
        last = {
          type: "turn_finish",
          session_id,
          turn_id,
          success: true,
          text: "",
          stop_reason: "done",
          usage: NO_USAGE,
        };
        this.#events.push(last);
      } else
        await follow(this.#endpoint, {
          reconnect_ms: this.#endpoint.connection.reconnect_ms,
          // The turn runs whether or not it is followed, so a refusal must not pass for its outcome.
          waits_for_room: true,
          on_frames: (frames) => {
            for (const { event, data } of frames) {
              if (event === "reload") deduplicator.reload();
              if (event !== "message") continue;
              last = data as SessionEvent;
              for (const each of deduplicator.add(last)) this.#events.push(each);
            }
            return last?.type === "turn_finish";
          },
        });
    } catch (error) {
      const failed = { success: false, text: "", stop_reason: "error", usage: NO_USAGE } as const;
      last = { type: "turn_finish", session_id, turn_id, ...failed, error: error_info(error) };
      this.#events.push(last);
    }
    this.#events.end();
    const { type: _type, session_id: _id, ...result } = last as SessionEvent & { type: "turn_finish" };
    if (result.error) result.error = new DowncityError(result.error.code, result.error.message);
    return schema && result.success ? with_output(result, schema) : result;
  }
}

/** The server checks the JSON Schema. Transforms and refinements exist only here. */
async function with_output({ output, ...result }: TurnResult, schema: StandardSchema): Promise<TurnResult> {
  let fault: string;
  try {
    const checked = await schema["~standard"].validate(output);
    if (!checked.issues) return { ...result, output: checked.value };
    fault = checked.issues.map((issue) => issue.message).join("; ");
  } catch (error) {
    fault = message_of(error);
  }
  const message = `The answer fails a check that JSON Schema cannot express: ${fault}. Prompt again, and say so.`;
  return { ...result, success: false, stop_reason: "error", error: new DowncityError("INVALID_OUTPUT", message) };
}
