// @module-tag slow
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readdirSync, readlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import * as fc from "fast-check";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { engine_problem, GIT_IMAGE, start_engine } from "../../../packages/sandbox-docker/test/support/engine.ts";
import { temp_folder } from "../../../test/support/index.ts";
import { open_agent } from "./support/agent.ts";
import { FILES, on_files, REPOSITORY, turn } from "./support/changes.ts";
import { as_user, only, read_tree } from "./support/index.ts";

const SEED = Number(process.env.DOWNCITY_SEED ?? 1);
const RUNS = Math.ceil(Number(process.env.DOWNCITY_PROPERTY_RUNS ?? 150) / 75);
const KILLS = Math.ceil(Number(process.env.DOWNCITY_KILLS ?? 20) / 20);
const SLOW = { timeout: 120_000 * Math.max(RUNS, KILLS) };
/** With so many more files, folders are watched in place of being scanned. */
const LARGE = "mkdir many; cd many; seq 2100 | xargs touch; cd ..";

let engine;
beforeAll(async () => {
  if (engine_problem()) return;
  engine = await start_engine();
  process.env.DOCKER_HOST = engine.host;
  await engine.add_git_image();
});
afterAll(() => engine?.stop());

function make_project(setup) {
  const folder = temp_folder();
  const path = join(folder, "project");
  mkdirSync(path);
  as_user(path, setup);
  return { folder, path };
}

/** Undo leaves git's objects and locks, and the sandbox's empty stand-ins. An index counts by what it stages. */
function state_of(path) {
  const tree = only(read_tree(path), (each) => !/\.git\/(objects(\/|$)|.*\.lock$|config\.worktree$|hooks$)/.test(each));
  for (const index of Object.keys(tree).filter((each) => each.endsWith(".git/index")))
    tree[index] = as_user(path, `GIT_INDEX_FILE=$PWD/${index} git --git-dir=../reader ls-files --stage`);
  return tree;
}

/** What undo must make of `now`: each path as it was `before` the turn, unless somebody has changed it `after`. */
function expected_after_undo(before, after, now) {
  const tree = new Map(Object.entries(now));
  const is_folder = (entry) => entry?.startsWith("folder");
  const paths = Object.keys({ ...before, ...after }).filter((path) => before[path] !== after[path]);
  const untouched = paths.filter((path) => now[path] === after[path]).sort();
  for (const path of untouched.toReversed()) {
    const holds_more = tree.keys().some((each) => each.startsWith(`${path}/`));
    if (!holds_more) tree.delete(path);
  }
  for (const path of untouched) {
    const has_folder = dirname(path) === "." || is_folder(tree.get(dirname(path)));
    if (before[path] && has_folder && (!tree.has(path) || is_folder(before[path]))) tree.set(path, before[path]);
  }
  // A file's mode and its bytes are two things, which two parties may each change.
  for (const path of paths) {
    const versions = [before, after, now].map((each) => /^file (\d+) (.*)/s.exec(each[path])?.slice(1));
    if (versions.includes(undefined)) continue;
    const [old, made, present] = versions;
    const [mode, bytes] = [0, 1].map((part) => (present[part] === made[part] ? old[part] : present[part]));
    if (bytes === old[1] || old[1] === made[1]) tree.set(path, `file ${mode} ${bytes}`);
  }
  return Object.fromEntries(tree);
}

/** No command of a killed host is still at work in the project. */
const is_quiet = (path) =>
  readdirSync("/proc").every((pid) => {
    try {
      return !readlinkSync(`/proc/${pid}/cwd`).startsWith(path);
    } catch {
      return true;
    }
  });

async function kill_at(stage, count, delay_ms, args) {
  const child = spawn(process.execPath, [join(import.meta.dirname, "support/victim.ts"), ...args], {
    stdio: ["ignore", "pipe", "inherit"],
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  const closed = once(child, "close");
  let seen = 0;
  for await (const line of createInterface(child.stdout)) if (line === stage && ++seen === count) break;
  await sleep(delay_ms);
  child.kill("SIGKILL");
  child.stdout.resume();
  expect((await closed)[1]).toBe("SIGKILL");
}

describe.for(
  [
    ["local", "with git", REPOSITORY],
    ["local", "without git", FILES],
    ["local", "with git and 2,000 files", `${REPOSITORY}; ${LARGE}`],
    [`docker ${GIT_IMAGE}`, "with git", REPOSITORY],
    [`docker ${GIT_IMAGE}`, "without git", FILES],
    ["vm", "with git", REPOSITORY],
    ["vm", "without git", FILES],
  ].map((row, index) => [...row, SEED * 100 + index]),
)("in the %s sandbox, %s", ([sandbox, , files, seed]) => {
  const setup = `git init -q --bare ../reader; ${files}`;
  const problem = sandbox.startsWith("docker") && engine_problem();

  test("undo gives back the tree but for the user's changes, and redo reverses it", SLOW, async (context) => {
    if (problem) context.skip(problem);
    const rounds = fc.array(fc.tuple(turn, fc.array(on_files, { maxLength: 2 })), { minLength: 2, maxLength: 4 });
    const property = fc.asyncProperty(rounds, async (rounds) => {
      const { folder, path } = make_project(setup);
      const opened = await open_agent(folder, sandbox);
      await using agent = opened.agent;
      const session = await agent.sessions.create({ workspace: opened.workspace });
      const turns = [];
      for (const [index, [steps, edits]] of rounds.entries()) {
        const before = state_of(path);
        // Every turn changes something, so that each undo is one turn's.
        const query = JSON.stringify([...steps, `printf x > turn-${index}`]);
        expect((await (await session.prompt({ query })).finished).error).toBeUndefined();
        turns.unshift([before, state_of(path)]);
        as_user(path, `set +e; ${[...edits, "true"].join("; ")}`);
      }
      for (const [before, after] of turns) {
        const now = state_of(path);
        const expected = expected_after_undo(before, after, now);
        for (const [name, tree] of [
          ["undo", expected],
          ["redo", now],
          ["undo", expected],
        ]) {
          const { text } = await session.command({ name });
          expect(state_of(path), text).toEqual(tree);
        }
      }
      if (files !== FILES) as_user(path, "git fsck --full");
    });
    await fc.assert(property, {
      seed,
      numRuns: files.includes("many") ? Math.ceil(RUNS / 3) : RUNS,
      endOnFailure: true,
    });
  });

  const stages = sandbox === "local" && !files.includes("many") ? ["call", "restore"] : ["call"];
  test.for(stages)("so it does after a kill during a %s", SLOW, async (stage, context) => {
    if (problem) context.skip(problem);
    const moments = fc.tuple(turn, turn, fc.nat(100), fc.nat(30));
    for (const [first, second, place, delay_ms] of await fc.sample(moments, { seed, numRuns: KILLS })) {
      const { folder, path } = make_project(setup);
      const before = state_of(path);
      const steps = ["printf x > turn", ...first, ...second];
      const count = 2 + (place % (steps.length - 1));
      await kill_at(stage, count, delay_ms, [folder, sandbox, "killed", JSON.stringify(steps)]);
      await expect.poll(() => is_quiet(path), SLOW).toBe(true);
      // What changes within a second of the last sign of life is taken for the killed command's.
      await sleep(1100);
      as_user(path, "printf mine > mine");

      const opened = await open_agent(folder, sandbox);
      await using agent = opened.agent;
      const session = await agent.sessions.get("killed", { workspace: opened.workspace });
      await session.command({ name: "redo" });
      await session.command({ name: "undo" });
      expect(as_user(path, "cat mine; rm mine")).toBe("mine");
      await session.command({ name: "undo", args: "all" });
      expect(state_of(path), JSON.stringify({ steps, count, delay_ms })).toEqual(before);
      if (files !== FILES) as_user(path, "git fsck --full");
    }
  });
});
