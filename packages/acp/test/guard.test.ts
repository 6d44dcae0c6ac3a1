import { guard_json_rpc } from "@downcity/agent/rpc";
import * as fc from "fast-check";
import { expect, test } from "vitest";

const DEEP = "[".repeat(200) + "]".repeat(200);

async function guarded(text, chunk_bytes = Infinity) {
  const bytes = Buffer.from(text);
  const chunks = [];
  for (let at = 0; at < bytes.length; at += chunk_bytes) chunks.push(bytes.subarray(at, at + chunk_bytes));
  const replies = [];
  const guard = guard_json_rpc({ max_bytes: 1e6 }, async (reply) => void replies.push(reply));
  return { passed: await new Response(ReadableStream.from(chunks).pipeThrough(guard)).text(), replies };
}

test("lines within the limits pass unchanged, however they are split", async () => {
  const lines = fc.array(fc.json({ maxDepth: 3, stringUnit: "grapheme" }));
  await fc.assert(
    fc.asyncProperty(lines, fc.constantFrom("\n", "\r\n"), fc.integer({ min: 1, max: 50 }), async (all, end, size) => {
      const text = [...all, "not JSON", "{}"].join(end);
      expect(await guarded(text, size)).toEqual({ passed: text, replies: [] });
    }),
    { seed: 12, numRuns: 50 },
  );
});

test.each([
  ["a", `{"id": "a", "method":"m","params":{"id":1,"x":${DEEP}}}`],
  [7, `{"method":"m","params":{"x":${DEEP},"id":1},"id":7}`],
  [null, `{"method":"m","params":{"id":1,"x":${DEEP}}}`],
  [null, DEEP],
])("a request past the limits is answered with the id %s", async (id, line) => {
  const { passed, replies } = await guarded(`${line}\r\n{}\n`);
  expect(passed).toBe("{}\n");
  expect(replies).toMatchObject([{ id, error: { code: -32600, data: { code: "JSON_TOO_COMPLEX" } } }]);
});

test("a response past the limits arrives as an error, so that its request ends", async () => {
  const { passed, replies } = await guarded(`{"jsonrpc":"2.0","id":3,"result":${DEEP}}\n`);
  expect([JSON.parse(passed), replies]).toMatchObject([{ id: 3, error: { code: -32600 } }, []]);
});
