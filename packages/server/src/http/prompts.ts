import type { Turn } from "@downcity/plugin-api";
import { ignore, within } from "@downcity/support";
import type { Limits } from "./options.ts";
import { ResumeCache } from "./streams/resume-cache.ts";

/** The prompts that `before_prompt` hooks are judging. A hook may ask the user, so one can outlast many requests. */
export class PendingPrompts {
  readonly #pending: ResumeCache<Promise<Turn>>;

  constructor(limits: Limits, closed: AbortSignal) {
    this.#pending = new ResumeCache(limits, closed);
  }

  /** Sends the prompt, unless one with this key is under way. Undefined if it is not stored within `wait_ms`. */
  async send(key: string, wait_ms: number | undefined, prompt: () => Promise<Turn>): Promise<Turn | undefined> {
    const sending = this.#pending.get(key) ?? prompt();
    this.#pending.set(key, sending);
    const settled = sending.then(ignore, ignore).then(() => true);
    if (wait_ms !== undefined && !(await within(wait_ms, settled, () => false))) return undefined;
    return sending.finally(() => this.#pending.take(key));
  }
}
