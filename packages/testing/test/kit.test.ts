import { existsSync } from "node:fs";
import { check_plugin, test_host } from "@downcity/agent/testing";
import { expect, test } from "vitest";
import { action, calls, plugin } from "../../host/test/support/index.ts";

test("a test host calls actions, scripts turns, and cleans up", async () => {
  const plugins = [plugin("p", { actions: { peek: action((_input, { files }) => files.read_text("src/a.txt")) } })];
  const host = await test_host({ plugins, files: { "src/a.txt": "alpha" }, replies: [calls("p_peek"), "Done."] });
  expect(await host.call("p_peek")).toBe("alpha");
  expect((await host.prompt("Go")).events).toContainEqual(
    expect.objectContaining({ type: "tool_result", output: "alpha" }),
  );
  expect((await host.prompt("More")).error.code).toBe("SCRIPT_EXHAUSTED");
  await host.dispose();
  expect(existsSync(host.path)).toBe(false);
});

test("check_plugin passes a clean plugin, and names what another leaves running or changes", async () => {
  const timers = [];
  const enter_workspace = () => timers[timers.push(setInterval(() => {}, 1000)) - 1];
  await check_plugin(plugin("clean", { enter_workspace, leave_workspace: ({ state }) => clearInterval(state) }));
  await expect(check_plugin(plugin("leaky", { enter_workspace }))).rejects.toThrow(/"leaky" left a timer/);
  timers.forEach(clearInterval);
  let count = 0;
  await expect(
    check_plugin(plugin("fickle", { actions: () => ({ [`t${count++}`]: action(() => 1) }) })),
  ).rejects.toThrow("entered again");
});
