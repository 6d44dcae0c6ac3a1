import { DowncityError, is_downcity_error, message_of } from "@downcity/workspace/protocol";

/** All that crosses an isolate's edge: JSON text, so that nothing alive or cyclic can, and at most one run of bytes. */
export interface Packet {
  text: string;
  bytes?: Uint8Array | undefined;
}

/** A result that is a Uint8Array travels as bytes, and any other as JSON. */
// biome-ignore lint/suspicious/noExplicitAny: a guest trusts what the host sends, and the host's handlers take `unknown`.
export type Handlers = Record<string, (params: any, bytes?: Uint8Array) => unknown>;

export interface Message {
  id?: number;
  method?: string;
  params?: unknown;
  result?: unknown;
  error?: { code?: unknown; message?: unknown };
}

const ERROR_CODE = /^[A-Z][A-Z0-9_]{0,63}$/;
const MAX_ERROR_LENGTH = 10_000;

/** The value that a reply holds. Throws the error that it holds. */
export function open_reply({ error, result }: Message, bytes?: Uint8Array): unknown {
  if (!error) return bytes ?? result;
  const message = typeof error.message === "string" ? error.message.slice(0, MAX_ERROR_LENGTH) : "Unknown error.";
  const { code } = error;
  if (typeof code === "string" && ERROR_CODE.test(code)) throw new DowncityError(code, message);
  // Its stack would name this file, and not the place where it was thrown.
  throw Object.assign(new Error(message), { stack: `Error: ${message}` });
}

/** One end of a two-way channel of calls. The host and the guest each run one. */
export class Peer {
  readonly #send: (packet: Packet) => void;
  readonly #handlers: Handlers;
  readonly #waiting = new Map<number, PromiseWithResolvers<unknown>>();
  #last_id = 0;
  #closed: Error | undefined;

  constructor(send: (packet: Packet) => void, handlers: Handlers) {
    this.#send = send;
    this.#handlers = handlers;
  }

  async call<Result = unknown>(method: string, params?: unknown, bytes?: Uint8Array): Promise<Result> {
    if (this.#closed) throw this.#closed;
    const id = ++this.#last_id;
    this.#send({ text: JSON.stringify({ id, method, params }), bytes });
    const reply = Promise.withResolvers<unknown>();
    this.#waiting.set(id, reply);
    return reply.promise as Promise<Result>;
  }

  /** A call that gets no reply. */
  notify(method: string, params?: unknown, bytes?: Uint8Array): void {
    if (!this.#closed) this.#send({ text: JSON.stringify({ method, params }), bytes });
  }

  /** Resolves once the message has been dealt with. */
  async receive(message: Message, bytes?: Uint8Array): Promise<void> {
    const { id, method, params } = message;
    if (method === undefined) {
      this.#waiting.get(id as number)?.resolve(Promise.try(open_reply, message, bytes));
      this.#waiting.delete(id as number);
      return;
    }
    try {
      const handler = Object.hasOwn(this.#handlers, method) ? this.#handlers[method] : undefined;
      if (!handler) throw new Error(`There is no method ${method}.`);
      const result = await handler(params, bytes);
      if (result instanceof Uint8Array) this.#reply({ id }, result);
      else this.#reply({ id, result });
    } catch (error) {
      const code = is_downcity_error(error) ? error.code : undefined;
      this.#reply({ id, error: { code, message: message_of(error).slice(0, MAX_ERROR_LENGTH) } });
    }
  }

  /** Fails every call, waiting or later. */
  close(error: Error): void {
    this.#closed ??= error;
    for (const reply of this.#waiting.values()) reply.reject(error);
    this.#waiting.clear();
  }

  #reply(message: Message, bytes?: Uint8Array): void {
    if (message.id !== undefined && !this.#closed) this.#send({ text: JSON.stringify(message), bytes });
  }
}
