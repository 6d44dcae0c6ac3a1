import { ignore } from "@downcity/support";
import type { StorageKey, StorageScope } from "@downcity/workspace/protocol";

const POLL_MS = 400;

/** Keeps a session that another process writes up to date, for as long as somebody here cares. */
export class Follower {
  readonly #scope: StorageScope;
  readonly #key: StorageKey;
  readonly #look: (polling: boolean) => Promise<void>;
  #watching: Promise<() => void> | undefined;
  #timer: ReturnType<typeof setInterval> | undefined;
  #polling = false;

  /** `look` is called when the log changes, and now and then `polling`, since a writer's death changes nothing in it. */
  constructor(scope: StorageScope, key: StorageKey, look: (polling: boolean) => Promise<void>) {
    this.#scope = scope;
    this.#key = key;
    this.#look = look;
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
      const changed = () => void this.#look(false);
      this.#watching = this.#scope.watch(this.#key, changed);
      this.#watching.then(changed, ignore);
    }
  }

  async #poll(): Promise<void> {
    if (this.#polling) return;
    this.#polling = true;
    await this.#look(true);
    this.#polling = false;
  }
}
