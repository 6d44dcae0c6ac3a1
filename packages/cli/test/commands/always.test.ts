import { expect, test } from "vitest";
import { Requests } from "../../src/talk/requests.ts";

test('"always" covers the approvals that already wait with the same offer, and no later or other one', async () => {
  const asked = [];
  const approve = async ({ approval_id }) => asked.push(approval_id) && { approved: true, always: true };
  const { on_approval } = new Requests({ approve }).callbacks;
  const ask = (approval_id, always_allows) => on_approval({ approval_id, input: approval_id, always_allows }, "main");
  await Promise.all([ask("a", "ls"), ask("b", "ls"), ask("c", "pwd"), ask("d"), ask("e")]);
  await ask("f", "ls");
  expect(asked).toEqual(["a", "c", "d", "e", "f"]);
});
