import type { Approval } from "./events.ts";

const same_call = ({ name, input, reason }: Approval) => JSON.stringify([name, input, reason]);

/**
 * What a front end remembers of one agent's approvals that were answered "always".
 * @internal
 */
export class AlwaysAnswers {
  /** Those that no plugin keeps. Each holds for the same tool, input and reason alone. */
  readonly #calls = new Map<string, boolean>();
  /** The plugins' offers that were accepted while other requests waited. */
  readonly #offers = new Set<string | undefined>();

  /** Whether it is approved. Undefined if the user must be asked. */
  known(approval: Approval): boolean | undefined {
    return this.#calls.get(same_call(approval)) ?? (this.#offers.has(approval.always_allows) || undefined);
  }

  remember(approval: Approval, approved: boolean): void {
    if (approved && approval.always_allows) this.#offers.add(approval.always_allows);
    else this.#calls.set(same_call(approval), approved);
  }

  /** No request waits any more. From now on, it is the plugins that know what is always allowed. */
  settled(): void {
    this.#offers.clear();
  }
}
