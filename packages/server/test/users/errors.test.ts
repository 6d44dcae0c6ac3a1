import { scripted_model } from "@downcity/agent/testing";
import { expect, test } from "vitest";
import { read_tree } from "../../../cli/test/support/index.ts";
import { plugin, provider_error, run } from "../../../host/test/support/index.ts";
import { for_users } from "./support.ts";

const WORDS = "Organization org-7 has used its quota.";

/** The paths of the stored files that hold the provider's words. */
const stored_in = (root) =>
  Object.entries(read_tree(root)).flatMap(([path, text]) => (text.includes(WORDS) ? path : []));

test("a provider's words reach the log, and no user", async () => {
  let status = 429;
  const model = scripted_model(() => ({
    error: provider_error(status, WORDS, { responseHeaders: { "retry-after-ms": "1" } }),
  }));
  const ask = plugin("ask", {
    commands: { ask: { description: "Asks.", run: (_, { generate }) => generate({ prompt: "Hi." }) } },
  });
  const { ann, agent, root, shared } = await for_users({ agent: { model, max_retries: 1, plugins: [ask] } });
  const session = await ann.sessions.create();
  const retried = await run(session, "Hi.");
  expect(retried.events.map(({ type }) => type)).toContain("retry");
  expect(retried.error).toMatchObject({ code: "MODEL_ERROR", message: expect.stringContaining("status 429") });

  status = 401;
  const failures = [session.command({ name: "ask" }), session.compact()].map((it) =>
    it.catch(({ message }) => message),
  );
  const messages = await Promise.all(failures);
  expect(messages).toEqual(Array(2).fill(expect.stringContaining("status 401")));
  const chat = await ann.chats.create();
  await chat.prompt({ query: "Hi." });
  await chat.idle();
  const said = await chat.messages();
  expect(said.at(-1).reason).toBe("member_failed");
  expect(JSON.stringify([retried, retried.error.message, messages, said])).not.toContain("org-7");

  await expect.poll(() => stored_in(root)).toEqual([expect.stringContaining("/logs/")]);

  // The program's own sessions are nobody's.
  expect((await run(await agent.sessions.create({ workspace: shared }), "Hi.")).error.message).toContain(WORDS);
});

test("why a Group could not choose reaches the log, and no user", async () => {
  const dispatch_strategy = { decide_dispatch: () => Promise.reject(new Error(WORDS)) };
  const { ann, root } = await for_users({ group: { dispatch_strategy } });
  const chat = await ann.chats.create();
  await chat.prompt({ query: "Hi." });
  await chat.idle();
  expect((await chat.messages()).at(-1)).toMatchObject({ reason: "dispatch_failed" });
  await expect.poll(() => stored_in(root)).toEqual([expect.stringContaining("/logs/")]);
});
