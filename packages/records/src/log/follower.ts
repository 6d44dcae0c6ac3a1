import { ignore } from "@downcity/support";
import type { StorageKey, StorageScope } from "@downcity/workspace/protocol";

const POLL_MS = 400;

/** Watches a log that another process writes, while somebody in this one listens or waits. */
export class Follower {
  readonly #scope: StorageScope;
  readonly #key: StorageKey;
  readonly #refresh: (polling: boolean) => Promise<void>;
  #watching: Promise<() => void> | undefined;
  #timer: ReturnType<typeof setInterval> | undefined;
  #polling = false;

  /** `refresh` is called when the log changes. It is also called on a timer, with `polling`, since a writer's death changes nothing in it. */
  constructor(scope: StorageScope, key: StorageKey, refresh: (polling: boolean) => Promise<void>) {
    this.#scope = scope;
    this.#key = key;
    this.#refresh = refresh;
  }

  /** `listening` needs events, and keeps no process alive. `waiting` needs an outcome, and does. */
  want(interest: "nothing" | "listening" | "waiting"): void {
    if (interest === "waiting") this.#timer ??= setInterval(() => this.#poll(), POLL_MS);
    else {
      clearInterval(this.#timer);
      this.#timer = undefined;
    }
    if (interest === "nothing") {
      this.#watching?.then((unwatch) => unwatch(), ignore);
      this.#watching = undefined;
    } else if (!this.#watching) {
      const changed = () => void this.#refresh(false);
      this.#watching = this.#scope.watch(this.#key, changed);
      this.#watching.then(changed, ignore);
    }
  }

  async #poll(): Promise<void> {
    if (this.#polling) return;
    this.#polling = true;
    await this.#refresh(true);
    this.#polling = false;
  }
}
