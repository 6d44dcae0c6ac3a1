import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const source = (n, lines) =>
  Array.from({ length: lines }, (_, line) => `export const value_${n}_${line} = compute(${line});\n`).join("");

/** A git project of `count` source files, and two text files that search ignores. */
export function make_tree(root, count) {
  for (let n = 0; n < count; n++) {
    const folder = join(root, `pkg${Math.floor(n / 500)}`, `mod${Math.floor(n / 20) % 25}`);
    if (n % 20 === 0) mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, `file${n}.ts`), source(n, 40));
  }
  writeFileSync(join(root, "small.txt"), `${source("s", 200)}state = 0;\n`);
  writeFileSync(join(root, "large.txt"), `${source("l", 20_000)}state = 0;\n`);
  writeFileSync(join(root, ".gitignore"), "*.txt\n");
  execFileSync("git", ["init", "-q"], { cwd: root });
}
