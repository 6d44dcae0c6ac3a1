import type { Handlers } from "../../wire/peer.ts";
import { connect } from "../platform/native.ts";

type Listener = (value: never) => unknown;

const channels = new Map<number, Listener>();
let last_channel = 0;

/** What the host can ask for. main.ts adds the rest. */
export const handlers: Handlers = {
  channel: ({ channel, value }: { channel: number; value: never }) => channels.get(channel)?.(value),
};

export const host = connect(handlers);

/** Lets the host call a function, by its number, until it is closed. */
export function open_channel(listener: Listener): number {
  channels.set(++last_channel, listener);
  return last_channel;
}

/** Also ends whatever the host runs for the channel. */
export function close_channel(channel: number): void {
  if (channels.delete(channel)) host.notify("cancel", channel);
}

/** Runs a function that the host has lent to a call, such as `next`. */
export async function borrow<Result>(call: number, name: string, value?: unknown): Promise<Result> {
  return (await host.call<{ value: Result }>("borrow", { call, name, value })).value;
}

/** What aborts the signal of each call under way, by the call's number. */
export const running = new Map<number, AbortController>();

/** Calls a member of the context that the host holds. */
export type Use = <Result>(method: string, args?: object, bytes?: Uint8Array) => Promise<Result>;
