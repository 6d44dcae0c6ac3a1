// Runs the benchmarks that are named, by default all of them, one after another.
import { spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { cpus } from "node:os";
import { basename, join } from "node:path";

const folder = join(import.meta.dirname, "rows");
const all = readdirSync(folder).map((file) => basename(file, ".mjs"));
const names = process.argv.length > 2 ? process.argv.slice(2) : all;
const unknown = names.find((name) => !all.includes(name));
if (unknown) throw new Error(`There is no benchmark "${unknown}". They are: ${all.join(", ")}.`);

console.log(`Node ${process.versions.node} on ${process.platform}, ${cpus().length} cores (${cpus()[0].model})`);
for (const name of names) {
  console.log(`\n### ${name}\n`);
  if (spawnSync(process.execPath, [join(folder, `${name}.mjs`)], { stdio: "inherit" }).status !== 0)
    process.exitCode = 1;
}
