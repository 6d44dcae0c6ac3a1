// @module-tag slow
import { globSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { delimiter, join } from "node:path";
import { beforeAll, describe, expect, test, vi } from "vitest";
import { install_dependencies } from "../../scripts/setup.mjs";
import { ALL_JOBS, add_app, expect_jobs } from "./app.ts";
import { LIBRARIES, ROOT, SLOW, use_machine } from "./support.ts";

vi.setConfig({ testTimeout: SLOW });
const machine = use_machine();
const { root, registry, tarball } = machine;
const INSTALLED = join(import.meta.dirname, "managers");

beforeAll(async () => {
  install_dependencies(process.execPath, process.env, INSTALLED);
  await machine.pack();
}, SLOW);

/** The commands are those of docs/installing.md. `client` is how the manager's requests name it. */
const MANAGERS = {
  npm: {
    client: /^npm\//,
    add: "npm install",
    generate: (file) => `npx --yes file:${file}`,
  },
  pnpm: {
    program: "pnpm/pnpm",
    client: /^pnpm\//,
    env: {
      pnpm_config_registry: registry.url,
      pnpm_config_update_notifier: "false",
      pnpm_config_cache_dir: join(root, "pnpm"),
    },
    add: "pnpm add --ignore-scripts",
    generate: (file) => `pnpm dlx ${file}`,
  },
  "yarn 1": {
    program: "yarn/bin/yarn.js",
    client: /^yarn\/1\./,
    // A cache from an earlier run would hold that run's tarballs.
    env: { YARN_CACHE_FOLDER: join(root, "yarn"), YARN_REGISTRY: registry.url, YARN_DISABLE_SELF_UPDATE_CHECK: "true" },
    add: "yarn add",
    // It has no way to run a package that is not installed.
    generate: (file) => `npx --yes file:${file} --package-manager yarn`,
  },
  "yarn 4": {
    program: "@yarnpkg/cli-dist/bin/yarn.js",
    client: /^got /,
    env: {
      YARN_NPM_REGISTRY_SERVER: registry.url,
      YARN_UNSAFE_HTTP_WHITELIST: "127.0.0.1",
      YARN_ENABLE_TELEMETRY: "0",
      NODE_OPTIONS: `--require "${join(INSTALLED, "late-log.cjs")}"`,
    },
    add: "yarn add",
    generate: (file) => `yarn dlx create-downcity-plugin@file:${file}`,
    // Its default, Plug'n'Play, leaves the packages in zip files.
    node: "yarn node",
    needs_node_modules: ["vm", "isolated"],
  },
  bun: {
    program: "@oven/*/bin/bun",
    client: /^Bun\//,
    env: { BUN_CONFIG_REGISTRY: registry.url, DO_NOT_TRACK: "1" },
    add: "bun add",
    generate: (file) => `bun x --package ${file} create-downcity-plugin`,
  },
};

describe.each(Object.keys(MANAGERS))("%s", (title) => {
  const { program, client, env, add, generate, node = "node", needs_node_modules = [] } = MANAGERS[title];
  const [name, stem] = [title.split(" ")[0], title.replace(" ", "")];
  const bin = join(root, "bin", stem);
  const sh = (cwd, command) => machine.sh(cwd, command, { ...env, PATH: bin + delimiter + machine.env.PATH });

  beforeAll(() => {
    mkdirSync(bin, { recursive: true });
    if (program) symlinkSync(globSync(join(INSTALLED, "node_modules", program))[0], join(bin, name));
  });

  test("generates a plugin, which installs, tests, runs and packs by the commands that it is given", async () => {
    const printed = await sh(root, `${generate(tarball("create-downcity-plugin"))} words-${stem} --yes`);
    const folder = join(root, `words-${stem}`);
    const readme = readFileSync(join(folder, "README.md"), "utf8");
    const commands = /```sh\n(.*?)```/s.exec(readme)[1].match(/^[^#\n].*/gm);
    const pack = /`(.* pack)` builds/.exec(readme)[1];
    expect([...commands, pack].filter((command) => !command.startsWith(`${name} `))).toEqual([]);
    expect(printed).toContain(`cd words-${stem}\n  ${commands[0]}\n  ${commands[1]}\n`);

    const output = await sh(folder, [...commands, pack].join("\n"));
    expect(output).toMatch(/pass 4\n.*fail 0\n/);
    expect(output).toContain('"too_long":');
    const packed = readdirSync(folder).find((file) => file.endsWith(".tgz"));
    expect(await sh(folder, `tar -tzf ${packed}`)).toContain("package/dist/index.js\n");

    const { stdout } = await machine.attempt(folder, "node_modules/.bin/downcity doctor");
    for (const sandbox of ["local", "vm"]) expect(stdout).toMatch(new RegExp(`^ok +sandbox ${sandbox}`, "m"));
  });

  test("installs every library, with which an application runs turns", async () => {
    const folder = add_app(machine.project(`app-${stem}`));
    await sh(folder, `${add} ${LIBRARIES.map(tarball).join(" ")} @opentelemetry/api`);
    // So the registry that would have recorded our names is the one that this manager asks.
    const clients = new Set(registry.requests.map((request) => request.client));
    expect([...clients]).toContainEqual(expect.stringMatching(client));
    const run = (file) => async (words) => JSON.parse(await sh(folder, `${node} ${file} ${words.join(" ")}`));
    const jobs = ALL_JOBS.filter((job) => ![...needs_node_modules, "postgres"].includes(job));
    await expect_jobs(run("all-main.mjs"), jobs);
    for (const job of needs_node_modules) {
      expect(JSON.stringify(await run("all-main.mjs")([job]))).toContain("nodeLinker: node-modules");
    }

    // Only pnpm keeps our libraries from a bundle in the project's folder.
    if (name !== "pnpm") return;
    await sh(
      folder,
      `"${ROOT}/node_modules/.bin/esbuild" all-main.mjs --bundle --platform=node --outfile=dist/all.cjs`,
    );
    await expect_jobs(run("dist/all.cjs"), jobs);
  });
});
