import { type JSONRPCMessage, ReadBuffer, serializeMessage, type Transport } from "@modelcontextprotocol/client";
import type { OnData, ServerProcess } from "./processes.ts";

interface Settings {
  start(on_data: OnData): Promise<ServerProcess>;
  max_bytes: number;
  log(text: string): void;
}

/**
 * MCP over a process's stdin and stdout. The SDK's own transport cannot use the sandbox, ends only the process that it
 * started, which under `npx` is a wrapper, and ends nothing when the host is killed.
 */
export class ProcessTransport implements Transport {
  onmessage: Transport["onmessage"];
  onerror: Transport["onerror"];
  onclose: Transport["onclose"];
  /** The SDK knows a stdio transport by its having these two. */
  readonly pid = null;
  readonly stderr = null;
  /** The end of what the server wrote to stderr, and how it ended. */
  stderr_tail = "";
  readonly #settings: Settings;
  readonly #decoder = new TextDecoder();
  #buffer: ReadBuffer | undefined;
  #process: Promise<ServerProcess> | undefined;
  #closed: Promise<void> | undefined;

  constructor(settings: Settings) {
    this.#settings = settings;
    this.#buffer = new ReadBuffer({ maxBufferSize: settings.max_bytes });
  }

  async start(): Promise<void> {
    this.#process = this.#settings.start((stream, bytes) => {
      if (stream === "stdout") return this.#receive(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length));
      const text = this.#decoder.decode(bytes, { stream: true });
      this.#remember(text);
      this.#settings.log(text);
    });
    void (await this.#process).ended.then((how) => {
      this.#remember(`\n${how}`);
      this.onclose?.();
    });
  }

  async send(message: JSONRPCMessage): Promise<void> {
    await (await this.#process)?.write(serializeMessage(message));
  }

  /** Resolves when the server and all that it started have ended. */
  async close(): Promise<void> {
    this.#closed ??= this.#process?.then((running) => running.stop()).catch((error) => this.onerror?.(error));
    await this.#closed;
  }

  #receive(chunk: Buffer): void {
    try {
      this.#buffer?.append(chunk);
    } catch {
      this.#remember(`\nIt sent a message over max_message_bytes (${this.#settings.max_bytes}).`);
      this.#buffer = undefined;
      return void this.close();
    }
    for (;;) {
      try {
        const message = this.#buffer?.readMessage();
        if (!message) return;
        this.onmessage?.(message);
      } catch (error) {
        this.onerror?.(error as Error);
      }
    }
  }

  #remember(text: string): void {
    this.stderr_tail = (this.stderr_tail + text).slice(-2000).trimStart();
  }
}
