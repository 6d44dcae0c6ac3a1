/** The result of `work`, or undefined if it throws. */
export function unless_failed<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}
