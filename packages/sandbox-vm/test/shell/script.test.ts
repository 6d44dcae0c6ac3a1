// @module-tag slow
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { temp_folder } from "../../../../test/support/index.ts";
import { shell_in } from "../support.ts";

test("takes code from a file, -e, -p or stdin, with arguments, variables and an exit code", async () => {
  const { exec, output, path } = await shell_in({
    "a b/show.js": "\ufeff#!/usr/bin/env node\r\nconsole.log(process.argv.slice(1));\r\n",
  });
  expect(await output("js 'a b/show.js' 中 -x")).toContain(`'${path}/a b/show.js'`);
  expect(await output("N=7 js -p 'process.env.N + process.argv[1]' x; echo 'console.log({ a: 1 })' | js")).toBe(
    "7x\n{ a: 1 }\n",
  );
  expect(await output("echo é | js -e 'for await (const text of process.stdin) console.log(text.length)'")).toBe("3\n");
  const late = "js -e 'setTimeout(() => { console.error(\"late\"); process.exit(4); console.log(1) }, 20)'";
  expect(await exec(late)).toMatchObject({ exit_code: 4, stdout: "", stderr: "late\n" });
  expect(await exec("js -e 'process.exitCode = 2'; echo $?; js --nope; echo $?")).toMatchObject({ stdout: "2\n9\n" });
});

test("imports ES modules, CommonJS, JSON, TypeScript and packages", async () => {
  const { exec, output, path } = await shell_in({
    "package.json": '{ "type": "module", "imports": { "#two": "./two.cjs" } }',
    "main.ts": `import one from "./one.js"; import { two } from "#two"; import { four } from "pkg/sub";
      import data from "./three.json" with { type: "json" }; import { readFile } from "node:fs/promises";
      const five: string = await readFile(new URL("five", import.meta.url), "utf8");
      console.log(one, two, data.three, four, five, (await import("./o" + "ne.js")).default);`,
    "one.js": "export default await Promise.resolve(1);",
    "two.cjs": 'exports.two = require("old") + 1;',
    "three.json": '\ufeff{ "three": 3 }',
    five: "5",
    "node_modules/pkg/package.json": '{ "exports": { "./sub": { "import": "./sub.mjs" } } }',
    "node_modules/pkg/sub.mjs": "export const four = 4;",
    "node_modules/old/index.js": "module.exports = 1;",
    "bad.js": '\nthrow new RangeError("boom");',
  });
  expect(await output("js main.ts")).toBe("1 2 3 4 5 1\n");
  expect(await exec("js bad.js")).toMatchObject({
    exit_code: 1,
    stderr: `RangeError: boom\n    at ${path}/bad.js:2:7\n`,
  });
  expect((await exec("js -e 'import \"node:child_process\"'")).stderr).toMatch(/Cannot find.*has only: assert/);
  expect(await exec("js -e 'Promise.reject(new Error(\"lost\"))'")).toMatchObject({ exit_code: 1 });
});

test("runs node:test files, and fails until the bug is fixed", async () => {
  const { exec } = await shell_in({
    "sum.mjs": "export const sum = (a, b) => a - b;",
    "test/sum.mjs": `import assert from "node:assert/strict"; import { beforeEach, describe, it } from "node:test";
      import { sum } from "../sum.mjs";
      describe("sum", () => {
        let two;
        beforeEach(() => { two = 2; });
        it("adds", async () => { await new Promise((done) => setTimeout(done, 5)); assert.deepEqual([sum(1, two)], [3]); });
        it.skip("later", () => assert.fail());
      });`,
  });
  for (const cmd of ["js --test", "js test/sum.mjs"]) {
    expect(await exec(cmd)).toMatchObject({ exit_code: 1, stdout: expect.stringMatching(/✖ adds[\s\S]*sum.mjs:6/) });
  }
  const fixed = await exec("sed -i 's/a - b/a + b/' sum.mjs; js --test");
  expect(fixed).toMatchObject({ exit_code: 0, stdout: expect.stringContaining("pass 1\nℹ fail 0\nℹ skipped 1") });
});

test("has the shell's files and guards, and nothing of Node's", async () => {
  const outside = temp_folder({ secret: "classified" });
  const { output, path } = await shell_in({
    ".git/config": "",
    "try.cjs": `const fs = require("node:fs");
      const code = (run) => { try { run(); } catch (error) { return error.code; } };
      fs.mkdirSync("a/b", { recursive: true }); fs.writeFileSync("a/b/c", "中"); fs.appendFileSync("a/b/c", "!");
      fs.symlinkSync(${JSON.stringify(outside)}, "out");
      console.log(fs.readdirSync("a", { recursive: true }).join(), fs.statSync("a/b/c").size);
      console.log(code(() => fs.readFileSync("out/secret")), code(() => fs.writeFileSync(".git/config", "x")), code(() => fs.readFileSync("no")));
      console.log(typeof fetch, typeof WebAssembly, typeof downcity_native, Function("return process.binding")());
      Object.prototype.left_behind = 1;`,
  });
  expect(await output("js try.cjs; js -p '({}).left_behind'")).toBe(
    "b,b/c 4\nEACCES EROFS ENOENT\nundefined undefined undefined undefined\nundefined\n",
  );
  expect(readFileSync(join(path, "a/b/c"), "utf8")).toBe("中!");
});

test("a promise that never settles, a loop after a host call and a huge allocation each fail alone", async () => {
  const { exec, output } = await shell_in({}, { memory_mb: 64 });
  const bystander = exec("until [ -e done ]; do sleep 0.05; done; echo lived");
  expect(await exec("js -e 'await new Promise(() => {})'")).toMatchObject({ exit_code: 13 });
  const loop = 'await require("fs").promises.readdir("."); for (;;);'.replace('require("fs")', '(await import("fs"))');
  expect(await exec(`js -e '${loop}'`, 1000)).toMatchObject({ timed_out: true });
  expect((await exec("js -e 'new ArrayBuffer(2 ** 31)'")).stderr).toContain("allocation failed");
  const hog = await exec("js -e 'for (const all = []; ; ) all.push(new Array(1e5).fill(1))'");
  expect(hog).toMatchObject({ exit_code: 137, stderr: expect.stringContaining("64 MB of memory") });
  await output("touch done");
  expect((await bystander).stdout).toBe("lived\n");
});

test("memory that V8 does not count is limited too", async () => {
  const { exec, output } = await shell_in({}, { memory_mb: 32 });
  const hog =
    "for (const all = []; all.length < 200; ) all.push(new Uint8Array(new ArrayBuffer(1e7, { maxByteLength: 1e7 })).fill(1))";
  expect(await exec(`js -e '${hog}; setTimeout(() => {}, 5000)'`)).toMatchObject({ exit_code: 137 });
  expect(await output("echo next")).toBe("next\n");
});
