/** Copies arrays and plain objects, passing each text through `change`. Class instances are kept as they are. */
export function copy_plain<T>(value: T, change?: (text: string) => string): T {
  if (typeof value === "string") return (change ? change(value) : value) as T;
  if (Array.isArray(value)) return value.map((item) => copy_plain(item, change)) as T;
  if (!value || Object.getPrototypeOf(value) !== Object.prototype) return value;
  const copy: Record<string, unknown> = {};
  for (const key in value) {
    const item = copy_plain(value[key], change);
    // JSON can hold that key, and assigning to it would set the copy's prototype.
    if (key === "__proto__") Object.defineProperty(copy, key, { value: item, enumerable: true });
    else copy[change ? change(key) : key] = item;
  }
  return copy as T;
}
