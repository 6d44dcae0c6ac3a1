import { chmodSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { temp_folder } from "../../../test/support/index.ts";
import { find_toolchains } from "../src/toolchains.ts";

test("a chain of links in a system folder is followed to the installation at its end", () => {
  const root = temp_folder({ "system/bin/plain": "", "tool/bin/real": "", "tool/lib/part": "" });
  const at = (path) => join(root, path);
  chmodSync(at("tool/bin/real"), 0o755);
  symlinkSync("plain", at("system/bin/alias"));
  symlinkSync("tool-2", at("system/bin/tool"));
  symlinkSync("../../tool/bin/real", at("system/bin/tool-2"));
  symlinkSync("system/bin", at("bin"));
  vi.stubEnv("PATH", `${at("bin")}:${at("system/bin")}`);
  onTestFinished(() => vi.unstubAllEnvs());
  expect(find_toolchains([at("system")], []).paths).toEqual([at("tool/bin"), at("tool/lib")]);
});
