import { once } from "node:events";
import { expect, test } from "vitest";
import { in_path_order } from "../../../src/files/search/path-order.ts";

const PATHS = ["a/b", "a-b", "a.b", ...Array.from({ length: 200 }, (_, n) => `z/${String(n).padStart(3, "0")}`)];

test.each([
  ["sorts what all threads find", 100, 2],
  ["goes back to one thread when they find far too much", 15, 3],
])("after a slow start it %s, and repeats nothing", async (_, wanted, searches) => {
  let started = 0;
  async function* search(args, signal) {
    const found = PATHS.map((path) => ({ path }));
    if (++started > 1) return yield args.length > 0 ? found : found.reverse();
    yield found.slice(0, 1);
    if (!signal.aborted) await once(signal, "abort");
    throw signal.reason;
  }
  const batches = await Array.fromAsync(in_path_order(search, wanted));
  expect(batches.flat().map(({ path }) => path)).toEqual(PATHS);
  expect(started).toBe(searches);
});
