import { error_info } from "@downcity/support";
import type { Endpoint } from "./endpoint.ts";
import { follow } from "./event-stream.ts";
import { call_listener } from "./subscriptions.ts";
import type { HistoryPage, View } from "./types.ts";
import { type Edit, edited } from "./wire.ts";

/** The part of a view that the server keeps current: `messages` runs from index `start` to the end. */
interface Window {
  start: number;
  messages: unknown[];
}

/**
 * A session as it stands, kept current. It joins a turn in mid-stream, and carries on after a lost connection or on
 * another host, with no gap and nothing twice. It holds one connection while it has subscribers.
 */
export class Watch<State extends Window> {
  readonly #session: Endpoint;
  readonly #listeners = new Set<() => void>();
  #state: State;
  #view: View<State>;
  #stop: AbortController | undefined;
  #loading: Promise<void> | undefined;

  constructor(session: Endpoint, empty: State) {
    this.#session = session;
    this.#state = empty;
    this.#view = { ...empty, connection: "connecting" };
  }

  /** Never changed in place: a change makes a new view, in which whatever did not change keeps its identity. */
  readonly get_view = (): View<State> => this.#view;

  /** With `get_view`, this is what React's `useSyncExternalStore` takes. Returns the function that unsubscribes. */
  readonly subscribe = (listener: (view: View<State>) => void): (() => void) => {
    const entry = () => listener(this.#view);
    this.#listeners.add(entry);
    if (!this.#stop) this.#open();
    return () => {
      if (!this.#listeners.delete(entry) || this.#listeners.size > 0) return;
      this.#stop?.abort();
      this.#stop = undefined;
    };
  };

  /** Puts the page before the view's first message into the view. There is one while `start` is above 0. */
  load_earlier(): Promise<void> {
    this.#loading ??= this.#load_before(this.#view.start).finally(() => {
      this.#loading = undefined;
    });
    return this.#loading;
  }

  async #load_before(before: number): Promise<void> {
    if (before === 0) return;
    const { items, start } = await this.#session.at(["messages"], { before }).send<HistoryPage<unknown>>();
    const view = this.#view;
    if (view.start === start + items.length) this.#show({ ...view, start, messages: [...items, ...view.messages] });
  }

  #open(): void {
    this.#stop = new AbortController();
    const { signal } = this.#stop;
    follow(this.#session.at(["view"]), {
      signal,
      on_drop: () => this.#show({ ...this.#view, connection: "connecting" }),
      on_frames: (frames) => this.#apply(frames.flatMap((frame) => frame.data as Edit[])),
    }).catch((error) => {
      if (signal.aborted) return;
      this.#stop = undefined;
      this.#show({ ...this.#view, connection: "closed", error: error_info(error) });
    });
  }

  #apply(edits: Edit[]): void {
    const [view, old] = [this.#view, this.#state];
    const state = edits.reduce<unknown>((value, edit) => edited(value, edit), old) as State;
    this.#state = state;
    let { start, messages } = view;
    if (state.messages !== old.messages) {
      // Earlier pages are kept if they reach the window.
      const kept = state.start - start;
      if (kept < 0 || kept > messages.length) ({ start, messages } = state);
      else messages = [...messages.slice(0, kept), ...state.messages];
    }
    this.#show({ ...state, start, messages, connection: "open" });
  }

  #show(view: View<State>): void {
    this.#view = view;
    for (const listener of this.#listeners) call_listener(listener);
  }
}
