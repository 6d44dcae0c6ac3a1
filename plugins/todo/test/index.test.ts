import { check_plugin, test_host } from "@downcity/agent/testing";
import { expect, test } from "vitest";
import todo from "../src/index.ts";

const write = (...statuses) => ({
  calls: [{ name: "todo_write", input: { items: statuses.map((status, n) => ({ text: `Step\n${n}`, status })) } }],
});

test("enters, leaves and enters again", async () => {
  await expect(check_plugin(todo)).resolves.toBeUndefined();
});

test("the list is a panel that survives a restart, forks with its session and dies with it", async () => {
  await using host = await test_host({
    plugins: [todo],
    replies: [write("doing", "open"), "Begun.", write("done", "done"), "Done."],
  });
  await host.prompt("Begin");
  const fork = await (await host.session()).fork();
  await host.prompt("Finish");
  await host.restart();
  const { agent, workspace } = host;
  expect(await host.shown("panel")).toEqual(["- [x] Step 0\n- [x] Step 1"]);
  const reopened = await agent.sessions.get(fork.id, { workspace });
  expect((await reopened.command({ name: "todo" })).text).toBe("- [ ] Step 0 (in progress)\n- [ ] Step 1");
  await agent.sessions.remove(fork.id, { workspace });
  const again = await agent.sessions.create({ workspace, id: fork.id });
  expect((await again.command({ name: "todo" })).text).toBe("The todo list is empty.");
});

test("the model is reminded of open items only once a compaction has hidden them, and not after they are cleared", async () => {
  await using host = await test_host({
    plugins: [todo],
    replies: [write("open"), "Begun.", "A summary.", "Yes.", "No."],
  });
  await host.prompt("Begin");
  await (await host.session()).compact();
  await host.prompt("Go on");
  await host.command("todo", "clear");
  await host.prompt("And now?");
  expect(host.model.requests.map((request) => JSON.stringify(request.prompt).includes("Your todo list"))).toEqual([
    false,
    false,
    false,
    true,
    false,
  ]);
  expect(await host.shown()).toEqual([]);
});
