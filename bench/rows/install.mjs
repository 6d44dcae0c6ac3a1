// How many packages an install adds: our SDK from its tarballs, and each peer at the version in bench/package.json.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { in_scratch, print_header, print_row } from "../lib/report.mjs";

const MOST = 35;
const PEERS = ["@earendil-works/pi-coding-agent", "@mastra/core", "@openai/agents", "ai"];
const { dependencies } = JSON.parse(readFileSync(join(import.meta.dirname, "../package.json"), "utf8"));

/** Counts what npm puts on this machine's disk, peers included. */
function count_install(folder, wanted) {
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "package.json"), JSON.stringify({ dependencies: wanted }));
  const args = [
    "install",
    "--prefix",
    folder,
    "--prefer-offline",
    "--ignore-scripts",
    "--no-audit",
    "--loglevel=error",
  ];
  execFileSync("npm", args, { cwd: folder });
  const { packages } = JSON.parse(readFileSync(join(folder, "node_modules/.package-lock.json"), "utf8"));
  for (const name of Object.keys(wanted)) assert.ok(packages[`node_modules/${name}`], `${name} was not installed`);
  return Object.keys(packages).length;
}

await in_scratch((scratch) => {
  const packs = join(scratch, "packs");
  execFileSync(process.execPath, [join(import.meta.dirname, "../../scripts/pack.ts"), packs]);
  const tarball = (name) => readdirSync(packs).find((file) => file.startsWith(`downcity-${name}-`));
  const sdk = ["agent", "workspace", "plugin-api"].map((name) => [
    `@downcity/${name}`,
    `file:${join(packs, tarball(name))}`,
  ]);
  const ours = count_install(join(scratch, "ours"), Object.fromEntries(sdk));
  print_header();
  for (const name of PEERS) {
    const theirs = count_install(join(scratch, name), { [name]: dependencies[name] });
    const work = "Packages installed: agent, workspace and plugin-api";
    print_row(work, ours, `${name} ${theirs}`, theirs / ours, `≤ ${MOST} packages`, ours <= MOST);
  }
});
