/**
 * The longest delay that `setTimeout` takes. A longer one fires at once.
 * @internal
 */
export const MAX_TIMER_MS = 2 ** 31 - 1;
