import { useSyncExternalStore } from "react";

/** A value that components can follow. */
export class Store<Value> {
  readonly #listeners = new Set<() => void>();
  #value: Value;

  constructor(value: Value) {
    this.#value = value;
  }

  readonly get = (): Value => this.#value;

  readonly subscribe = (listener: () => void): (() => void) => {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  };

  set(value: Value): void {
    if (value === this.#value) return;
    this.#value = value;
    for (const listener of this.#listeners) listener();
  }
}

export function useStore<Value>(store: Store<Value>): Value {
  return useSyncExternalStore(store.subscribe, store.get);
}

/** A store that outlives a reload. `localStorage` is shared by all tabs, and `sessionStorage` is one tab's. */
export function kept<Value>(area: "localStorage" | "sessionStorage", name: string, initial: Value): Store<Value> {
  const key = `downcity.${name}`;
  const read = (): Value => {
    try {
      return JSON.parse(window[area].getItem(key) ?? "null") ?? initial;
    } catch {
      return initial;
    }
  };
  const store = new Store(read());
  /** What another tab wrote is not written back, or tabs that write at once would answer each other for ever. */
  let from_other_tab: Value | undefined;
  store.subscribe(() => {
    if (store.get() === from_other_tab) return;
    from_other_tab = undefined;
    try {
      window[area].setItem(key, JSON.stringify(store.get()));
    } catch {
      // Storage is full or turned off. The value then lasts as long as the page.
    }
  });
  addEventListener("storage", (event) => {
    if (event.key !== key) return;
    from_other_tab = read();
    store.set(from_other_tab);
  });
  return store;
}

/** Sets one entry of a record, or removes it. */
export function put<Item>(store: Store<Record<string, Item>>, key: string, item: Item | undefined): void {
  const { [key]: old, ...others } = store.get();
  if (old !== item) store.set(item === undefined ? others : { ...others, [key]: item });
}
