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

test("enters, leaves and enters again cleanly", () => check_plugin(plugin));
