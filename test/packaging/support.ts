import { spawn } from "node:child_process";
import { once } from "node:events";
import {
  cpSync,
  existsSync,
  globSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { afterAll, expect, inject } from "vitest";
import { config_files, provider_server } from "../../packages/cli/test/support/index.ts";
import { start_registry } from "./registry.ts";

export const ROOT = join(import.meta.dirname, "../..");
/** Installs are slow on a busy machine, and on the first run npm has no cache. */
export const SLOW = 600_000;

export const read_json = (...path) => JSON.parse(readFileSync(join(...path), "utf8"));

export const manifests_in = (top) =>
  globSync("{packages,plugins,templates}/*/package.json", { cwd: top }).map((file) => read_json(top, file));

/** The manifests of the packages that get a tarball. */
export const SHIPPED = manifests_in(ROOT).filter((manifest) => !manifest.private);

export const LIBRARIES = SHIPPED.filter(({ bin }) => !bin).map(({ name }) => name);

export const is_ours = (name) => /^(@downcity\/|(downcity|create-downcity-plugin)$)/.test(name);

export function write_files(folder, files) {
  mkdirSync(folder, { recursive: true });
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

const registry = await start_registry();

/** A user's machine: a folder outside the checkout, for all of a file's tests, and a shell that knows nothing of ours. */
export function use_machine() {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "downcity-install-")));
  afterAll(() => rmSync(root, { recursive: true, force: true }), SLOW);
  const packs = join(root, "downcity/dist/packs");
  const global = join(root, "global");
  // `npm test` describes the checkout in npm_* variables, and puts its programs on PATH.
  const is_kept = (name) =>
    !/^(npm_|NODE_(OPTIONS|ENV|COMPILE_CACHE)$|INIT_CWD$|CI$|VITEST)/.test(name) || name === "npm_config_cache";
  const system = process.env.PATH.split(delimiter).filter((folder) => !folder.includes("node_modules/.bin"));
  const env = {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => is_kept(name))),
    PATH: [join(global, "bin"), dirname(process.execPath), ...system].join(delimiter),
    NO_COLOR: "1",
    DOWNCITY_HOME: join(root, "home"),
    DOCKER_HOST: `unix://${root}/no-docker.sock`,
    npm_config_prefix: global,
    npm_config_prefer_offline: "true",
    npm_config_audit: "false",
    npm_config_update_notifier: "false",
    npm_config_registry: registry.url,
  };

  function start(cwd, command, more_env = {}) {
    const child = spawn("sh", ["-ec", command], {
      cwd,
      env: { ...env, ...more_env },
      stdio: ["ignore", "pipe", "pipe"],
    });
    const output = { stdout: "", stderr: "" };
    for (const name of ["stdout", "stderr"])
      child[name].setEncoding("utf8").on("data", (text) => (output[name] += text));
    return { child, ended: once(child, "close").then(([code]) => ({ code, ...output })) };
  }

  /** Whatever the command does, it must not have asked the registry about one of our names. */
  async function attempt(cwd, command, more_env = {}) {
    const result = await start(cwd, command, more_env).ended;
    expect(
      registry.requests.filter(({ is_refused }) => is_refused),
      command,
    ).toEqual([]);
    return result;
  }

  async function sh(cwd, command, more_env) {
    const { code, stdout, stderr } = await attempt(cwd, command, more_env);
    expect(code, `${command}\n${stdout}\n${stderr}`).toBe(0);
    return stdout;
  }

  return {
    root,
    packs,
    global,
    env,
    registry,
    start,
    attempt,
    sh,
    /** Packs the checkout's build as it is, unless another test file has. */
    async pack() {
      const shared = join(inject("run_folder"), "packs");
      if (!existsSync(shared)) {
        const draft = mkdtempSync(`${shared}-`);
        await sh(root, `node "${ROOT}/scripts/pack.ts" "${draft}"`);
        if (!existsSync(shared)) renameSync(draft, shared);
      }
      cpSync(shared, packs, { recursive: true });
    },
    tarball(name) {
      const stem = name.replace("@", "").replace("/", "-");
      return join(
        packs,
        readdirSync(packs).find((file) => file.replace(/-\d.*/, "") === stem),
      );
    },
    project: (name, files = {}) => write_files(join(root, name), { "package.json": '{ "type": "module" }', ...files }),
  };
}

/** The names in a project's lock file, having checked that each of ours came from a file or a git URL. */
export function locked_names(project) {
  const entries = Object.entries(read_json(project, "package-lock.json").packages).filter(([path]) => path);
  return entries.map(([path, { resolved, inBundle }]) => {
    const name = path.split("node_modules/").at(-1);
    if (is_ours(name) && !inBundle) expect(resolved, name).toMatch(/^file:.*\.tgz$/);
    return name;
  });
}

/** `downcity run` fixes a failing test, through a real provider package and a provider's server on loopback. */
export async function expect_main_job(machine, project, downcity) {
  const server = await provider_server([
    ["shell_exec", { cmd: "sh test.sh" }],
    ["edit", { file_path: "total.sh", edits: [{ old_text: "2 - 3", new_text: "2 + 3" }] }],
    ["shell_exec", { cmd: "sh test.sh" }],
    "The sign was wrong.",
    "I see.",
  ]);
  write_files(project, {
    ...config_files(server, { sandbox: "@downcity/sandbox-vm" }),
    "total.sh": "echo $((2 - 3))\n",
    "test.sh": 'if [ "$(sh total.sh)" = 5 ]; then echo PASS; else echo FAIL; exit 1; fi\n',
  });
  await machine.sh(project, `${downcity} trust`);
  // The developer's own key would take the place of the one in .env.
  const answer = await machine.sh(project, `${downcity} run "Fix the test."`, { ANTHROPIC_API_KEY: undefined });
  expect(answer).toContain("The sign was wrong.");
  const results = server.requests.slice(1).map(({ messages }) => messages.at(-1).content);
  expect(results).toEqual(["FAIL", "Edited", "PASS"].map((text) => expect.stringContaining(text)));
  expect(await machine.sh(project, "sh test.sh")).toBe("PASS\n");

  expect(await machine.sh(project, `${downcity} undo && cat total.sh`)).toContain("2 - 3");
  await machine.sh(project, `${downcity} run --continue "Not so."`, { ANTHROPIC_API_KEY: undefined });
  expect(JSON.stringify(server.requests.at(-1))).toContain("The user undid");
}
