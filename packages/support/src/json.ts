import { is_object } from "@downcity/workspace/checks";

const sorted = (_key: string, value: unknown) =>
  is_object(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;

/** Whether two values are the same JSON, whatever the order of their keys. */
export function is_same_json(a: unknown, b: unknown): boolean {
  return JSON.stringify(a, sorted) === JSON.stringify(b, sorted);
}
