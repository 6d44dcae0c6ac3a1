import assert from "node:assert/strict";
import { test } from "node:test";
import { check_plugin, test_host } from "@downcity/agent/testing";
import plugin from "../src/index.ts";

const files = { "story.md": "Once upon a time" };

test("counts the words in a file", async () => {
  await using host = await test_host({ plugins: [plugin], files });
  assert.deepEqual(await host.call("my-plugin_count", { file_path: "story.md" }), { words: 4, too_long: false });
});

test("reminds the model of a file that is too long", async () => {
  await using host = await test_host({
    plugins: [plugin({ max_words: 3 })],
    files,
    // The host is real. Only the model's replies are scripted.
    replies: [{ calls: [{ name: "my-plugin_count", input: { file_path: "story.md" } }] }, "It needs a trim."],
  });
  const turn = await host.prompt("Is the story short enough?");
  assert.equal(turn.text, "It needs a trim.");
  assert.match(JSON.stringify(host.model.requests[1]?.prompt), /over 3 words: story\.md/);
});

test("/max-words asks for a limit, which the session keeps across a restart", async () => {
  await using host = await test_host({
    plugins: [plugin],
    files,
    replies: [{ calls: [{ name: "my-plugin_count", input: { file_path: "story.md" } }] }, "It needs a trim."],
  });
  assert.equal((await host.command("max-words")).question?.message, "How many words may a file have?");
  assert.equal((await host.answer("2")).text, "The limit is now 2 words.");
  assert.match((await host.command("max-words", "few")).text, /is no limit/);

  await host.restart();
  assert.deepEqual(await host.shown("status"), ["At most 2 words"]);
  await host.prompt("Is the story short enough?");
  assert.match(JSON.stringify(host.model.requests[1]?.prompt), /over 2 words: story\.md/);
});

test("enters, leaves and enters again cleanly", () => check_plugin(plugin));
