// @module-tag slow
import { join } from "node:path";
import { test_host } from "@downcity/agent/testing";
import { isolate_plugin } from "@downcity/sandbox-vm/plugin";
import { expect, test } from "vitest";

async function isolated(name) {
  const path = join(import.meta.dirname, "../plugins", name, "src/index.ts");
  return isolate_plugin({ path, allow: (await import(path)).default.grants });
}

test("memory and agents-md work in isolates, with the grants that they declare", async () => {
  await using host = await test_host({
    plugins: [await isolated("memory"), await isolated("agents-md")],
    files: { "AGENTS.md": "Use tabs.", "web/AGENTS.md": "Use 空格." },
    replies: [{ calls: [{ name: "memory_save", input: { text: "Prices are in cents. 价格以分计。" } }] }, "Saved."],
  });
  expect((await host.prompt("Remember it.")).text).toBe("Saved.");
  expect(host.model.requests[0].prompt[0].content).toMatch(/# Memory.*Use tabs\..*Use 空格\./s);
  for (const query of ["prices", "价格"]) expect((await host.call("memory_search", { query })).notes).toHaveLength(1);
});
