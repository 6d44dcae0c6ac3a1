import { DowncityError, is_downcity_error, message_of } from "@downcity/workspace/protocol";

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
    .map((candidate) => ({ name: candidate, edits: distance(plain(name), plain(candidate)) }))
    .sort((a, b) => a.edits - b.edits)[0];
}

/** Levenshtein's. */
function distance(from: string, to: string): number {
  let row = Array.from({ length: to.length + 1 }, (_, index) => index);
  for (let i = 0; i < from.length; i++) {
    const next = [i + 1];
    for (let j = 0; j < to.length; j++) {
      const replace = (row[j] as number) + Number(from[i] !== to[j]);
      next.push(Math.min(replace, (row[j + 1] as number) + 1, (next[j] as number) + 1));
    }
    row = next;
  }
  return row[to.length] as number;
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
