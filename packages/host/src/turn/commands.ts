import { abortable, Queue } from "@downcity/support";

type Deferred<Run> = { task(run: Run): Promise<void> } & PromiseWithResolvers<void>;

/** A session's commands, in the order given. One that must not happen inside a step is deferred to the next checkpoint. */
export class CommandQueue<Run extends { readonly signal: AbortSignal }> extends Queue {
  readonly #deferred: Deferred<Run>[] = [];

  get has_deferred(): boolean {
    return this.#deferred.length > 0;
  }

  /** Settles as the task does. Its failure is its caller's, and not that of the turn in which it ran. */
  defer(task: Deferred<Run>["task"]): Promise<void> {
    const deferred = { task, ...Promise.withResolvers<void>() };
    this.#deferred.push(deferred);
    return deferred.promise;
  }

  /** Resolves when the commands given so far have been taken in. */
  async taken_in(signal: AbortSignal): Promise<void> {
    if (this.pending) await abortable(this.pending, signal);
  }

  /** Carries out what was deferred. */
  async drain(run: Run): Promise<void> {
    for (let next = this.#deferred.shift(); next; next = this.#deferred.shift()) {
      await next.task(run).then(next.resolve, next.reject);
      run.signal.throwIfAborted();
    }
  }

  cancel_deferred(reason: unknown): void {
    for (const { reject } of this.#deferred.splice(0)) reject(reason);
  }
}
