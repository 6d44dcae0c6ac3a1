// The application in app/, which the tests install and bundle.
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { pdf, png } from "../support/images.ts";
import { ROOT, write_files } from "./support.ts";

const GREET = `import { define_plugin } from "@downcity/plugin-api";
export default define_plugin({ name: "greet", actions: { say: { description: "Greets.", execute: () => "Hello." } } });`;

/** Writes what the application's jobs work on. */
export const work_files = (folder) =>
  write_files(folder, {
    "work/hay.txt": "a needle here\n",
    "work/paper.pdf": pdf(["Words on paper"]),
    "work/wide.png": Buffer.from(png(9000, 10, { row: () => Buffer.alloc(9000 * 4, 255) }), "base64"),
    "plain.cjs": readFileSync(join(ROOT, "plugins/mcp/test/servers/plain.cjs")),
    "work/env/.env": "COLOUR=red\n",
    "work/config/downcity.config.yaml": "agents: { main: { plugins: [./greet.mjs] } }",
    "work/config/greet.mjs": GREET,
  });

/** Copies the application into a project. `sdk-main.mjs` and `all-main.mjs` run the jobs that are named. */
export function add_app(folder) {
  cpSync(join(import.meta.dirname, "app"), folder, { recursive: true });
  const main = (jobs) => `run(${jobs}, process.argv.slice(2)).then((results) => console.log(JSON.stringify(results)));`;
  const sdk = 'import { jobs, run } from "./sdk.mjs";';
  write_files(folder, {
    "sdk-main.mjs": `${sdk}\n${main("jobs")}`,
    "all-main.mjs": `${sdk}\nimport * as extras from "./extras.mjs";\n${main("{ ...jobs, ...extras.jobs }")}`,
  });
  return work_files(folder);
}

/** What the model is sent at the end of each job, or else what the job returns. */
const OUTCOMES = {
  plugin: "1 of 1 left.",
  search: "a needle here",
  pdf: "Words on paper",
  env: '"red"',
  local: "42",
  image: '{"width":2000}',
  config: '"Hello."',
  vm: "42",
  // The tests give it a socket that nothing listens on.
  docker: "no-docker.sock",
  isolated: "Hello.",
  plugins: "cwd",
  postgres: "1 of 1 left.",
};
export const SDK_JOBS = ["plugin", "search", "pdf", "env", "local", "image"];
export const ALL_JOBS = Object.keys(OUTCOMES);

/** `run(words)` starts the application afresh. The second start reopens the session that the first one stored. */
export async function expect_jobs(run, names) {
  const first = await run(["store", ...names]);
  for (const name of names)
    expect.soft(JSON.stringify(first[name].sent ?? first[name]), name).toContain(OUTCOMES[name]);
  expect(first.store).toEqual(expect.any(String));
  expect(await run([`reopen=${first.store}`])).toEqual({ reopen: "It was 41." });
}
