import type { Packet } from "./peer.ts";

/** The code that an isolate starts with: a folder of src/guest. */
export type Program = "shell" | "script" | "plugin" | "code";

export interface IsolateLimits {
  memory_mb: number;
  /** The most that one packet from the isolate may hold. */
  max_message_bytes: number;
  /** How long the isolate may compute without a pause. */
  busy_ms?: number;
}

export type EndReason = "memory" | "busy" | "fault";

export type ToChild =
  /** `code` comes only with a program's first isolate. */
  | { type: "create"; id: number; program: Program; code?: string; limits: IsolateLimits }
  | { type: "packet"; id: number; packet: Packet }
  | { type: "dispose"; id: number };

export type FromChild =
  | { type: "packet"; id: number; packet: Packet }
  | { type: "ended"; id: number; reason: EndReason; message: string }
  /** The process is about to end, with every isolate in it. */
  | { type: "out_of_memory" };

/** What an isolate can ask of the child process. Each call blocks the isolate. */
export interface Natives {
  /** Sends a packet to the host. */
  send(text: string, bytes?: ArrayBuffer): undefined;
  /** Sends a packet and returns the host's next one. */
  exchange(text: string, bytes?: ArrayBuffer): Packet;
  /** Sets the isolate's one alarm. */
  wake_after(ms: number): undefined;
  random(length: number): Uint8Array;
  strip_types(source: string): string;
  /** A number that stays the same only while no `import()` can advance by itself. */
  import_progress(): number;
}

/** What the child process can ask of an isolate. */
export interface GuestHooks {
  receive(packet: Packet): void;
  wake(): void;
  /** The name of the module that `specifier` means in `referrer`. */
  resolve(specifier: string, referrer: string): string;
  /** An ES module's source. */
  load(name: string): string;
  unhandled(error: unknown): void;
}
