/** A search in order goes on as long as it finds a further fifth of what is wanted in each such stretch. */
const STRETCH_MS = 10;
const MAX_UNORDERED = 100_000;

/** Paths have one character for each byte, as ripgrep compares them. */
export interface Found {
  path: string;
  line?: number;
}

type Search<T> = (args: string[], signal: AbortSignal | undefined) => AsyncIterable<T[]>;

/**
 * A search's results in path order, so that pages fit together; the caller stops at about `wanted` of them.
 *
 * Ripgrep keeps order only on one thread, which is the quickest way through a small project or to a full page of a
 * common word. When that makes slow progress, all threads search and the result is sorted here, unless they find so
 * much that one thread will fill the page soon after all.
 */
export async function* in_path_order<T extends Found>(search: Search<T>, wanted: number, signal?: AbortSignal) {
  const too_slow = new AbortController();
  const stop = signal ? AbortSignal.any([too_slow.signal, signal]) : too_slow.signal;
  let count = 0;
  let stretches = 0;
  let last: T | undefined;
  const pace = setInterval(() => count < (++stretches * wanted) / 5 && stretches <= 5 && too_slow.abort(), STRETCH_MS);
  try {
    for await (const batch of search(["--sort=path"], stop)) {
      count += batch.length;
      last = batch.at(-1) ?? last;
      yield batch;
    }
    return;
  } catch (error) {
    if (error !== too_slow.signal.reason) throw error;
  } finally {
    clearInterval(pace);
  }

  const is_new = (found: T) => !last || compare(found, last) > 0;
  const all = await collect(
    search([], signal),
    Number.isFinite(wanted) ? Math.min(wanted * 10, MAX_UNORDERED) : wanted,
  );
  if (all) yield all.filter(is_new).sort(compare);
  else for await (const batch of search(["--sort=path"], signal)) yield batch.filter(is_new);
}

async function collect<T>(batches: AsyncIterable<T[]>, limit: number): Promise<T[] | undefined> {
  const all: T[] = [];
  for await (const batch of batches) if (all.push(...batch) > limit) return undefined;
  return all;
}

/** Ripgrep's order: by bytes, one folder at a time. */
function compare(a: Found, b: Found): number {
  if (a.path === b.path) return (a.line ?? 0) - (b.line ?? 0);
  let at = 0;
  while (a.path.charCodeAt(at) === b.path.charCodeAt(at)) at++;
  const rank = (path: string) => (at === path.length ? -1 : path[at] === "/" ? 0 : path.charCodeAt(at));
  return rank(a.path) - rank(b.path);
}
