import { randomBytes } from "node:crypto";
import { stripTypeScriptTypes } from "node:module";
import ivm from "isolated-vm";
import type { EndReason, GuestHooks, IsolateLimits, Natives } from "../wire/child.ts";
import type { Packet } from "../wire/peer.ts";
import { BRIDGE } from "./bridge.ts";
import { Modules } from "./modules.ts";

export interface Code {
  source: string;
  compiled?: ivm.ExternalCopy<ArrayBuffer> | undefined;
}

interface Owner {
  /** Resolves once the packet is written, which keeps an isolate from outrunning the host. */
  send(packet: Packet): Promise<void>;
  ended(reason: EndReason, message: string): Promise<void>;
  /** V8 has lost control of the isolate, and only the end of the process frees it. */
  lost(): void;
}

const COPY = { arguments: { copy: true }, result: { copy: true } } as const;
const MAX_RANDOM_BYTES = 65_536;
const MAX_DELAY_MS = 2 ** 31 - 1;

/** One isolate. Its code always runs on another thread. */
export class Isolate {
  readonly limits: IsolateLimits;
  readonly #owner: Owner;
  readonly #isolate: ivm.Isolate;
  readonly #modules: Modules;
  readonly #entry: Promise<ivm.Reference>;
  #exchange: PromiseWithResolvers<Packet> | undefined;
  #alarm: NodeJS.Timeout | undefined;
  #watching: "no" | "yes" | "again" = "no";
  #ended = false;

  constructor(code: Code, limits: IsolateLimits, owner: Owner) {
    this.limits = limits;
    this.#owner = owner;
    this.#isolate = new ivm.Isolate({
      memoryLimit: limits.memory_mb,
      onCatastrophicError: owner.lost,
      onUnhandledRejection: (error) => this.#notify_guest("unhandled", error),
      importModuleDynamically: (specifier, referrer) => this.#modules.import(specifier, referrer),
    });
    const context = this.#isolate.createContext();
    this.#modules = new Modules(this.#isolate, context, {
      resolve: (specifier, referrer) => this.#call_guest("resolve", specifier, referrer) as Promise<string>,
      load: (name) => this.#call_guest("load", name) as Promise<string>,
      watch: () => void this.#watch(),
    });
    this.#entry = this.#boot(code, context);
    this.#entry.catch((error) => this.#fail(error));
  }

  deliver({ text, bytes }: Packet): void {
    // The bytes are copied, as they arrive in a buffer that also holds other isolates' packets.
    const packet = { text, bytes: bytes && new Uint8Array(bytes) };
    if (this.#exchange) this.#exchange.resolve(packet);
    else this.#notify_guest("receive", packet);
    this.#exchange = undefined;
  }

  async end(reason: EndReason, message = ""): Promise<void> {
    if (!this.#isolate.isDisposed) this.#isolate.dispose();
    // The isolate's thread may be blocked in `exchange`, and needs an answer to end.
    this.#exchange?.resolve({ text: "{}" });
    if (this.#ended) return;
    this.#ended = true;
    clearTimeout(this.#alarm);
    await this.#owner.ended(reason, message);
  }

  #fail(error: unknown): void {
    if (this.#isolate.isDisposed) void this.end("memory");
    else void this.end("fault", error instanceof Error ? error.message : "It threw something that is no error.");
  }

  async #boot(code: Code, pending: Promise<ivm.Context>): Promise<ivm.Reference> {
    const context = await pending;
    const natives = new ivm.Reference(async (name: keyof Natives, value: string | number, bytes?: ArrayBuffer) => {
      const result = await this.#native(name, value, bytes && new Uint8Array(bytes));
      return new ivm.ExternalCopy(result).copyInto({ release: true });
    });
    await context.evalClosure(BRIDGE, [natives, this.limits.max_message_bytes]);
    const cache = code.compiled ? { cachedData: code.compiled } : { produceCachedData: true };
    const script = await this.#isolate.compileScript(code.source, { filename: "<sandbox>", ...cache });
    code.compiled ??= (script as ivm.CachedDataResult).cachedData;
    await script.run(context, { release: true });
    return context.global.get("downcity_guest", { reference: true });
  }

  #native(name: keyof Natives, value: string | number, bytes: Uint8Array | undefined): unknown {
    if (this.#ended) return undefined;
    switch (name) {
      case "send":
        return this.#owner.send({ text: String(value), bytes });
      case "exchange":
        this.#exchange = Promise.withResolvers();
        void this.#owner.send({ text: String(value), bytes });
        return this.#exchange.promise;
      case "wake_after":
        clearTimeout(this.#alarm);
        this.#alarm = setTimeout(() => this.#notify_guest("wake"), Math.min(Number(value), MAX_DELAY_MS));
        return undefined;
      case "random":
        return new Uint8Array(randomBytes(Math.min(Number(value), MAX_RANDOM_BYTES)));
      case "strip_types":
        return stripTypeScriptTypes(String(value));
      case "import_progress":
        return this.#modules.progress();
    }
  }

  async #call_guest(hook: keyof GuestHooks, ...args: unknown[]): Promise<unknown> {
    const answer = (await this.#entry).apply(undefined, [hook, ...args], COPY);
    void this.#watch();
    return answer;
  }

  #notify_guest(hook: keyof GuestHooks, ...args: unknown[]): void {
    this.#call_guest(hook, ...args).catch((error) => this.#fail(error));
  }

  /**
   * Checks that the isolate still answers, with an empty call that queues behind its work. The isolate is ended if that
   * call takes longer than `busy_ms`, or fails because memory ran out.
   */
  async #watch(): Promise<void> {
    const first = this.#watching === "no";
    this.#watching = "again";
    if (!first) return;
    const { busy_ms } = this.limits;
    while (this.#watching === "again" && !this.#ended) {
      this.#watching = "yes" as "yes" | "again";
      const timer = busy_ms === undefined ? undefined : setTimeout(() => this.end("busy"), busy_ms);
      await this.#entry.then((entry) => entry.apply(undefined, [], COPY)).catch((error) => this.#fail(error));
      clearTimeout(timer);
    }
    this.#watching = "no";
  }
}
