import { in_background } from "@downcity/support";

export type HolderStatus = "working" | "idle" | "released" | "closed";

/** New sessions are about to be prompted, so this many may be idle beyond the limit, for this long. */
const BURST = 2048;
const BURST_MS = 1000;

/**
 * Keeps the sessions that hold a lease alive, and idle ones that have given it up. When too many are idle, the longest idle
 * is asked to give up its lease, and let go.
 */
export class LeaseHolders<Holder> {
  readonly #max_idle: number;
  readonly #release: (holder: Holder) => void;
  readonly #working = new Set<Holder>();
  /** Longest idle first. */
  readonly #idle = new Set<Holder>();
  #timer: ReturnType<typeof setTimeout> | undefined;

  constructor(max_idle: number, release: (holder: Holder) => void) {
    this.#max_idle = max_idle;
    this.#release = release;
  }

  set(holder: Holder, status: HolderStatus): void {
    this.#working.delete(holder);
    if (status === "released") return;
    this.#idle.delete(holder);
    if (status !== "closed") (status === "idle" ? this.#idle : this.#working).add(holder);
    if (this.#idle.size <= this.#max_idle) return;
    this.#trim(this.#max_idle + BURST);
    this.#timer ??= in_background(
      setTimeout(() => {
        this.#timer = undefined;
        this.#trim(this.#max_idle);
      }, BURST_MS),
    );
  }

  #trim(size: number): void {
    for (const holder of this.#idle) {
      if (this.#idle.size <= size) return;
      this.#idle.delete(holder);
      this.#working.add(holder);
      this.#release(holder);
    }
  }
}
