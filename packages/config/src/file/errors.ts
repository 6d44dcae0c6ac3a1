import { DowncityError, is_downcity_error, message_of } from "@downcity/workspace/protocol";
import leven from "leven";

/** Says that `name` is not among the `known`, and which of them was probably meant. */
export function suggest(name: string, known: readonly string[]): string {
  const best = nearest(name, known);
  if (!best) return "There are none.";
  const close = best.edits <= Math.max(2, name.length / 3);
  return close ? `Did you mean \`${best.name}\`?` : `Choose from: ${known.join(", ")}.`;
}

export function nearest(name: string, known: readonly string[]): { name: string; edits: number } | undefined {
  const plain = (text: string) => text.toLowerCase().replace(/[-_]/g, "").slice(0, 100);
  return known
    .map((candidate) => ({ name: candidate, edits: leven(plain(name), plain(candidate)) }))
    .sort((a, b) => a.edits - b.edits)[0];
}

/** Builds one part of the config, and names the file and the key if that fails. */
export async function at_key<T>(path: string, key: string, build: () => T): Promise<Awaited<T>> {
  try {
    return await build();
  } catch (cause) {
    if (is_downcity_error(cause, "CONFIG_UNTRUSTED")) throw cause;
    const code = is_downcity_error(cause) ? cause.code : "CONFIG_INVALID";
    throw new DowncityError(code, [path, key, message_of(cause)].filter(Boolean).join(": "), { cause });
  }
}

/** As `at_key`, for an entry that may have come from the user's defaults. */
export function at_entry<T>(path: string, key: string, entry: object | undefined, build: () => T) {
  const { origin = { path, key } } = (entry ?? {}) as { origin?: { path: string; key: string } };
  return at_key(origin.path, origin.key, build);
}
