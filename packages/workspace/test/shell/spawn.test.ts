import { LocalSandbox } from "@downcity/sandbox-local";
import { expect, onTestFinished, test } from "vitest";
import { temp_folder } from "../../../../test/support/index.ts";
import { MemoryStorage, Shell, Workspace } from "../../src/index.ts";

async function opened() {
  const storage = new MemoryStorage();
  const shell = new Shell({ sandbox: new LocalSandbox(), max_output_bytes: 10 });
  const workspace = new Workspace({ id: "w", path: temp_folder(), storage, shell, env: { OF_WORKSPACE: "1" } });
  const open = await workspace.open({ scope: storage.scope(["w"]) });
  onTestFinished(() => open.close());
  return open;
}

test("spawn carries input and all output, with only the variables that it was given", async () => {
  const { shell } = await opened();
  const chunks = [];
  const on_data = (_, bytes) => chunks.push(bytes);
  const child = await shell.spawn({ cmd: "echo [$OWN$OF_WORKSPACE]; cat", env: { OWN: "a" }, on_data });
  const text = Array.from({ length: 50_000 }, (_, index) => `你${index}`).join();
  await child.write(text);
  await child.close_input();
  expect(await child.exited).toBe(0);
  expect(Buffer.concat(chunks).toString()).toBe(`[a]\n${text}`);
});

test("a spawned process ends when its listener throws, or the Workspace is left", async () => {
  const { shell, close } = await opened();
  const throwing = await shell.spawn({ cmd: "echo {; sleep 600", on_data: (_, bytes) => JSON.parse(`${bytes}x`) });
  await expect(throwing.exited).rejects.toThrow(SyntaxError);
  await expect(shell.spawn({ cmd: "cat", timeout_ms: 1, on_data() {} })).rejects.toThrow("timeout_ms");
  const lasting = await shell.spawn({ cmd: "sleep 600", on_data() {} });
  await close();
  await expect(lasting.exited).rejects.toMatchObject({ code: "SHELL_CLOSED" });
});
