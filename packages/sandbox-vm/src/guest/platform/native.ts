import type { GuestHooks, Natives } from "../../wire/child.ts";
import { type Handlers, Peer } from "../../wire/peer.ts";

const scope = globalThis as { downcity_native?: unknown; downcity_guest?: unknown };
const bridge = scope.downcity_native as (name: string, value: string | number, bytes?: ArrayBuffer) => unknown;
delete scope.downcity_native;

export function native<Name extends keyof Natives>(
  name: Name,
  value: string | number = 0,
  bytes?: Uint8Array,
): ReturnType<Natives[Name]> {
  // A view may be a small part of its buffer.
  const exact = bytes?.byteLength === bytes?.buffer.byteLength ? bytes : new Uint8Array(bytes ?? []);
  return bridge(name, value, exact?.buffer as ArrayBuffer | undefined) as ReturnType<Natives[Name]>;
}

/** Each part of a guest program fills in what it handles. */
export const hooks: Partial<GuestHooks> = {};

// The child process calls this to run a hook. It passes no hook when it only checks that the isolate still answers.
scope.downcity_guest = (hook?: keyof GuestHooks, ...args: unknown[]) =>
  hook && (hooks[hook] as ((...args: unknown[]) => unknown) | undefined)?.(...args);

export function connect(handlers: Handlers): Peer {
  const peer = new Peer(({ text, bytes }) => native("send", text, bytes), handlers);
  hooks.receive = ({ text, bytes }) => void peer.receive(JSON.parse(text), bytes);
  return peer;
}
