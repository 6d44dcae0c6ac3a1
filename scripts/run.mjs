// What `npm start`, `npm test` and the other root commands run. It does all the set-up that a fresh clone needs, so it
// must work on an old Node with nothing installed.
import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { install_dependencies, ROOT, with_current_node } from "./setup.mjs";

const COMMANDS = {
  build: [],
  start: ["examples/start.ts"],
  test: ["node_modules/vitest/vitest.mjs", "run"],
  "test:quick": ["node_modules/vitest/vitest.mjs", "run", "--mode=quick", "--tags-filter=!slow"],
  bench: ["bench/run.mjs"],
  pack: ["scripts/pack.ts"],
};

const [command, ...args] = process.argv.slice(2);
const [script, ...fixed] = COMMANDS[command];
const { node, env } = with_current_node();
install_dependencies(node, env, ROOT);
if (command === "bench") install_dependencies(node, env, join(ROOT, "bench"));

// Ctrl-C reaches the child too, which ends in its own time.
process.on("SIGINT", () => {});
const run = (file, rest, stdio) => spawnSync(node, [join(ROOT, file), ...rest], { cwd: ROOT, env, stdio }).status ?? 1;
const build = () => run("scripts/build.ts", command === "build" ? [] : ["--if-stale"], ["ignore", 2, 2]);
// The quick tests run from source alone.
process.exitCode = command === "test:quick" ? 0 : build();
if (script && process.exitCode === 0) process.exitCode = run(script, [...fixed, ...args], "inherit");
