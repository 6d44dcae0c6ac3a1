// Checks of JSON against its TypeScript type, with no schema library.

import { is_object } from "@downcity/workspace/checks";
import type { JsonValue } from "@downcity/workspace/protocol";

/**
 * Throws if a value is no `T`, naming the first faulty field. `type` is never set: it makes the type checker refuse a
 * shape unless it has exactly the fields of its type, with the same ones optional.
 */
export type Shape<T> = ((value: unknown, path: string) => void) & { type?: (value: T) => T };
type Fields<T> = { [Key in keyof Required<T>]: Shape<T[Key]> };

export function kind<T>(expected: string, test: (value: unknown) => boolean): Shape<T> {
  return (value, path) => {
    if (test(value)) return;
    throw new Error(`\`${path.slice(1, 200)}\` ${value === undefined ? "is missing" : `must be ${expected}`}`);
  };
}

export const text = kind<string>("text", (value) => typeof value === "string");
export const number = kind<number>("a number", (value) => typeof value === "number");
export const boolean = kind<boolean>("true or false", (value) => typeof value === "boolean");
export const json = kind<JsonValue>("JSON", (value) => value !== undefined);
export const any_object = <T extends object>() => kind<T>("an object", is_object);
export const one_of = <const T extends string>(...values: T[]) =>
  kind<T>(`one of ${values.join(", ")}`, (value) => values.includes(value as T));

export function optional<T>(shape: Shape<T>): Shape<T | undefined> {
  return (value, path) => value === undefined || shape(value, path);
}

export function list<T extends readonly unknown[]>(item: Shape<NoInfer<T>[number]>): Shape<T> {
  return (value, path) => {
    kind("a list", Array.isArray)(value, path);
    for (const [index, each] of (value as T).entries()) item(each, `${path}[${index}]`);
  };
}

export function by_key<T>(item: Shape<T>): Shape<Record<string, T>> {
  return (value, path) => {
    any_object()(value, path);
    for (const [key, each] of Object.entries(value as object)) item(each, `${path}.${key}`);
  };
}

export function object<T>(fields: Fields<NoInfer<T>>): Shape<T> {
  return (value, path) => {
    any_object()(value, path);
    for (const [key, field] of Object.entries<Shape<never>>(fields as never))
      field(Object(value)[key], `${path}.${key}`);
  };
}

/** A union whose members differ in `type`. */
export function by_type<T extends { type: string }>(
  members: { [Type in T["type"]]: Fields<Omit<Extract<T, { type: Type }>, "type">> },
): Shape<T> {
  const types = Object.keys(members);
  const named = types.length > 10 ? `${types.length} types, such as ${types.slice(0, 3).join(", ")}` : types.join(", ");
  const typed = object<{ type: string }>({ type: kind(`one of ${named}`, (value) => types.includes(value as string)) });
  return (value, path) => {
    typed(value, path);
    object<object>(members[(value as T).type as T["type"]])(value, path);
  };
}
