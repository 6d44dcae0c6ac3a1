// The local sandbox in a project that holds many repositories.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync } from "node:fs";
import { join } from "node:path";
import { LocalSandbox } from "@downcity/sandbox-local";
import { LocalStorage, Shell, Workspace } from "@downcity/workspace";
import { in_scratch, median, print_header, print_row, timed } from "../lib/report.mjs";

async function measure(root, count) {
  const path = join(root, `project-${count}`);
  for (const folder of [path, join(root, "seed")]) execFileSync("git", ["init", "--quiet", folder]);
  for (let index = 0; index < count; index++) cpSync(join(root, "seed"), join(path, `r${index}`), { recursive: true });
  const [first, warm] = [[], []];
  for (let round = 0; round < 3; round++) {
    const storage = new LocalStorage({ root: join(root, "storage") });
    const workspace = new Workspace({ id: "nested", path, storage, shell: new Shell({ sandbox: new LocalSandbox() }) });
    let open;
    const echo = async () => {
      open ??= await workspace.open({ scope: storage.scope([`${count}`]) });
      assert.equal((await open.shell.exec({ cmd: "echo hi" })).stdout, "hi\n");
    };
    first.push(await timed(echo));
    for (let again = 0; again < 10; again++) warm.push(await timed(echo));
    await open.close();
  }
  return { first: median(first), warm: median(warm) };
}

await in_scratch(async (root) => {
  const [few, many] = [await measure(root, 80), await measure(root, 800)];
  const cells = (key) => [`${many[key].toFixed(0)} ms`, `with 80: ${few[key].toFixed(0)} ms`, many[key] / few[key]];
  print_header();
  print_row("First command with 800 nested repositories", ...cells("first"), "< 2 s", many.first < 2000);
  print_row("Warm command with 800 nested repositories", ...cells("warm"));
});
