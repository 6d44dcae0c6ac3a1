import { error_info } from "@downcity/support";
import type { Endpoint } from "./endpoint.ts";
import { follow } from "./event-stream.ts";
import { call_listener } from "./subscriptions.ts";
import type { HistoryPage, View } from "./types.ts";
import { type Edit, edited } from "./wire.ts";

/**
 * A state that the server keeps current. It carries on after a lost connection or on another host, and holds one
 * connection while it has subscribers.
 */
export class LiveView<State extends object> {
  readonly #stream: Endpoint;
  readonly #listeners = new Set<() => void>();
  #state: State;
  #view: View<State>;
  #stop: AbortController | undefined;

  constructor(stream: Endpoint, empty: State) {
    this.#stream = stream;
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

  /** What to show of the server's new state. */
  protected present(state: State, _old: State): State {
    return state;
  }

  protected show(view: View<State>): void {
    this.#view = view;
    for (const listener of this.#listeners) call_listener(listener);
  }

  #open(): void {
    this.#stop = new AbortController();
    const { signal } = this.#stop;
    follow(this.#stream, {
      signal,
      on_drop: () => this.show({ ...this.#view, connection: "connecting" }),
      on_frames: (frames) => this.#apply(frames.flatMap((frame) => frame.data as Edit[])),
    }).catch((error) => {
      if (signal.aborted) return;
      this.#stop = undefined;
      this.show({ ...this.#view, connection: "closed", error: error_info(error) });
    });
  }

  #apply(edits: Edit[]): void {
    const old = this.#state;
    this.#state = edits.reduce<unknown>((value, edit) => edited(value, edit), old) as State;
    this.show({ ...this.present(this.#state, old), connection: "open" });
  }
}

/** The part of a view that the server keeps current: `messages` runs from index `start` to the end. */
interface Window {
  start: number;
  messages: unknown[];
}

/** A session as it stands, kept current. It joins a turn in mid-stream, with no gap and nothing twice. */
export class Watch<State extends Window> extends LiveView<State> {
  readonly #session: Endpoint;
  #loading: Promise<void> | undefined;

  constructor(session: Endpoint, empty: State) {
    super(session.at(["view"]), empty);
    this.#session = session;
  }

  /** Puts the page before the view's first message into the view. There is one while `start` is above 0. */
  load_earlier(): Promise<void> {
    this.#loading ??= this.#load_before(this.get_view().start).finally(() => {
      this.#loading = undefined;
    });
    return this.#loading;
  }

  /** Earlier pages are kept if they reach the window. */
  protected override present(state: State, old: State): State {
    const { start, messages } = this.get_view();
    if (state.messages === old.messages) return { ...state, start, messages };
    const kept = state.start - start;
    if (kept < 0 || kept > messages.length) return state;
    return { ...state, start, messages: [...messages.slice(0, kept), ...state.messages] };
  }

  async #load_before(before: number): Promise<void> {
    if (before === 0) return;
    const { items, start } = await this.#session.at(["messages"], { before }).send<HistoryPage<unknown>>();
    const view = this.get_view();
    if (view.start === start + items.length) this.show({ ...view, start, messages: [...items, ...view.messages] });
  }
}
