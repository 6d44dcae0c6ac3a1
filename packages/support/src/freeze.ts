/** Freezes JSON in place. What is already frozen is taken to be frozen throughout. */
export function deep_freeze<T>(value: T): T {
  if (typeof value !== "object" || value === null || Object.isFrozen(value)) return value;
  for (const key in value) deep_freeze(value[key]);
  return Object.freeze(value);
}
