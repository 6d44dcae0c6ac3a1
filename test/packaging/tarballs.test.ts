// @module-tag slow
import { cpSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { publint } from "publint";
import { beforeAll, expect, test, vi } from "vitest";
import {
  expect_main_job,
  is_ours,
  LIBRARIES,
  locked_names,
  manifests_in,
  ROOT,
  read_json,
  SHIPPED,
  SLOW,
  use_machine,
} from "./support.ts";

vi.setConfig({ testTimeout: SLOW });
const machine = use_machine();
const { sh, tarball } = machine;
const install = (project, ...names) => sh(project, `npm install ${names.map(tarball).join(" ")}`);
beforeAll(machine.pack, SLOW);

test("there is one tarball for each package", () => {
  expect(readdirSync(machine.packs).sort()).toEqual(SHIPPED.map(({ name }) => basename(tarball(name))).sort());
});

test.each(SHIPPED.map(({ name }) => name))("%s passes publint, and depends on none of our packages", async (name) => {
  const bytes = new Uint8Array(readFileSync(tarball(name)));
  const { messages, pkg } = await publint({ pack: { tarball: bytes.buffer }, level: "warning", strict: true });
  expect(messages).toEqual([]);
  const named = { ...pkg.dependencies, ...pkg.peerDependencies, ...pkg.optionalDependencies, ...pkg.devDependencies };
  expect(Object.keys(named).filter(is_ours)).toEqual([]);
  expect(await sh(machine.packs, `tar -tzf ${tarball(name)}`)).toContain("package/LICENSE\n");
});

test("every tarball passes attw", async () => {
  const { checkPackage, createPackageFromTarballData } = await import("@arethetypeswrong/core");
  for (const { name } of SHIPPED) {
    const { types, problems } = await checkPackage(createPackageFromTarballData(readFileSync(tarball(name))));
    expect(types, name).toEqual({ kind: "included" });
    // As attw's esm-only profile does.
    const is_legacy = ({ resolutionKind, resolutionOption }) =>
      ["node10", "node16-cjs"].includes(resolutionKind ?? resolutionOption);
    expect(
      problems.filter((problem) => !is_legacy(problem)),
      name,
    ).toEqual([]);
  }
});

test("the SDK's tarball names none of the private packages that are built into it", async () => {
  const folder = machine.project("unpacked");
  await sh(folder, `tar -xzf ${tarball("@downcity/agent")}`);
  const names = manifests_in(ROOT).flatMap((manifest) => (manifest.private ? `-e ${manifest.name}` : []));
  const { code, stdout } = await machine.attempt(folder, `grep -rlw ${names.join(" ")} package`);
  expect([stdout, code]).toEqual(["", 1]);
});

test("the command's tarball alone does the main job, also in a project that moved", async () => {
  const first = machine.project("first");
  cpSync(tarball("downcity"), join(first, "vendor", basename(tarball("downcity"))));
  await sh(
    first,
    `npm install ./vendor/${basename(tarball("downcity"))} && rm -rf node_modules && mv ../first ../shop`,
  );
  const project = join(machine.root, "shop");
  await sh(project, "npm ci && npm ls --all");
  expect(locked_names(project)).not.toContain("dockerode");
  await expect_main_job(machine, project, "node_modules/.bin/downcity");

  const plugins = ["@downcity/preset-coding", ...["memory", "otel", "task"].map((name) => `@downcity/plugin-${name}`)];
  const other = machine.project("other", { "downcity.config.json": JSON.stringify({ agents: { a: { plugins } } }) });
  const tools = await sh(other, "../shop/node_modules/.bin/downcity tools", { DOWNCITY_TRUST: "1" });
  expect(tools).toMatch(/todo_write[\s\S]*memory_|memory_[\s\S]*todo_write/);
});

const SANDBOXES = {
  local: ["execa"],
  docker: ["dockerode"],
  vm: ["isolated-vm", "esbuild"],
};

test.each(Object.keys(SANDBOXES))("the SDK with sandbox-%s has nothing of the other sandboxes", async (kind) => {
  const project = machine.project(`sdk-${kind}`);
  await sh(
    project,
    `npm install --package-lock-only ${tarball("@downcity/agent")} ${tarball(`@downcity/sandbox-${kind}`)}`,
  );
  const names = locked_names(project);
  for (const [other, dependencies] of Object.entries(SANDBOXES)) {
    const own = [`@downcity/sandbox-${other}`, ...dependencies];
    expect(own.filter((name) => names.includes(name))).toEqual(other === kind ? own : []);
  }
});

test("every export of every library loads from the tarballs, and their types fit together", async () => {
  const libraries = SHIPPED.filter(({ bin }) => !bin);
  const entries = libraries.flatMap(({ name, exports }) => Object.keys(exports).map((path) => name + path.slice(1)));
  const script = entries.filter((entry) => !entry.endsWith(".json")).map((entry) => `import "${entry}";\n`);
  const project = machine.project("all", { "load.js": `${script.join("")}console.log("loaded");` });
  await install(project, ...LIBRARIES);
  expect(locked_names(project).filter(is_ours).sort()).toEqual(LIBRARIES.toSorted());
  expect(await sh(project, "node load.js")).toBe("loaded\n");

  // Without --skipLibCheck, a declaration that names something absent is an error, and does not become `any`.
  writeFileSync(join(project, "types.ts"), script.filter((line) => line.includes("@downcity/agent")).join(""));
  cpSync(join(import.meta.dirname, "copies/together.ts"), join(project, "together.ts"));
  const options = `--noEmit --strict --module nodenext --target esnext --typeRoots "${ROOT}/node_modules/@types"`;
  const { stdout } = await machine.attempt(project, `"${ROOT}/node_modules/.bin/tsc" ${options} --types node *.ts`);
  expect(stdout.split("\n").filter((line) => /^(error|\w+\.ts|node_modules\/@downcity)/.test(line))).toEqual([]);
});

test("the SDK is at most 35 packages, and runs a plugin built on second copies of plugin-api and zod", async () => {
  const [app, author] = ["app", "author"].map((name) => machine.project(`copies/${name}`));
  cpSync(join(import.meta.dirname, "copies"), join(app, ".."), { recursive: true });
  await install(app, "@downcity/agent", "@downcity/workspace");
  const installed = (await sh(app, "npm ls --all --parseable")).trim().split("\n").slice(1);
  expect(installed.length).toBeLessThanOrEqual(35);
  expect(locked_names(app).filter(is_ours)).toEqual(["@downcity/agent", "@downcity/workspace"]);

  await sh(author, `npm install ${tarball("@downcity/plugin-api")} zod@4.2.0`);
  // TypeScript takes two packages of one name and version for one.
  for (const name of ["plugin-api", "plugin-api/dist/node_modules/@downcity/workspace"]) {
    const file = join(author, "node_modules/@downcity", name, "package.json");
    writeFileSync(file, JSON.stringify({ ...read_json(file), version: "0.0.1" }));
  }
  const options = "--noEmit --strict --skipLibCheck --module nodenext --target esnext --allowImportingTsExtensions";
  await sh(
    app,
    `"${ROOT}/node_modules/.bin/tsc" ${options} --typeRoots "${ROOT}/node_modules/@types" --types node main.ts`,
  );
  expect(await sh(app, "node main.ts")).toBe("It works.\n");
});
