// @module-tag slow
import { cpSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { missing_postgres, start_postgres } from "../../packages/storage-postgres/test/support/postgres.ts";
import { blocks_of } from "../docs/blocks.ts";
import { free_port } from "../support/free-port.ts";
import { ALL_JOBS, add_app, expect_jobs, SDK_JOBS, work_files } from "./app.ts";
import { LIBRARIES, ROOT, read_json, SLOW, use_machine, write_files } from "./support.ts";

vi.setConfig({ testTimeout: SLOW });
const machine = use_machine();
const { root, sh, tarball } = machine;
const project = add_app(machine.project("app"));
const DOCS = blocks_of("docs/installing.md");
const EXAMPLE = join(ROOT, "examples/web-app");

beforeAll(async () => {
  await machine.pack();
  const example = Object.entries(read_json(EXAMPLE, "package.json").dependencies).map(
    (entry) => `"${entry.join("@")}"`,
  );
  await sh(
    project,
    `npm install --ignore-scripts ${[...LIBRARIES.map(tarball), ...example].join(" ")} next@16 esbuild`,
  );
}, SLOW);

const esbuild = (words) => sh(project, `npm exec --no -- esbuild --bundle --platform=node --log-level=error ${words}`);
const run_in = (folder, file, env) => async (words) =>
  JSON.parse(await sh(folder, `node ${file} ${words.join(" ")}`, env));

/** Bundles by the command that the docs give. */
function esbuild_as_documented(entry, output) {
  const command = DOCS.find(({ code }) => code.startsWith("esbuild")).code;
  return sh(
    project,
    `npm exec --no -- ${command.replace("main.ts", `${entry} --minify`).replace("dist/main.mjs", output)}`,
  );
}

async function database_env(context) {
  if (missing_postgres) context.skip(missing_postgres);
  const server = await start_postgres();
  onTestFinished(server.stop);
  return { DATABASE_URL: server.url };
}

/** Starts a server, which is told its port in `PORT`, and stops it once `use` is done with it. */
async function with_server(folder, command, env, use) {
  const PORT = String(await free_port());
  const { child, ended } = machine.start(folder, `exec ${command}`, { ...env, PORT, HOSTNAME: "127.0.0.1" });
  try {
    const url = `http://127.0.0.1:${PORT}`;
    const failure = ended.then(({ stderr }) => Promise.reject(new Error(`The server ended. ${stderr}`)));
    await Promise.race([vi.waitFor(() => fetch(url), { timeout: 60_000 }), failure]);
    return await use(url);
  } finally {
    child.kill();
    await ended;
  }
}

const post = (url, body, headers = {}) =>
  fetch(url, {
    method: "POST",
    body: JSON.stringify(body),
    headers: { "content-type": "application/json", ...headers },
  });

test("the example's server, bundled by esbuild as ESM, stores a chat and reopens it after a restart", async () => {
  cpSync(join(EXAMPLE, "server"), join(project, "server"), { recursive: true });
  await esbuild("server/main.ts --format=esm --outfile=dist/example.mjs");
  const served = (use) => with_server(project, "node dist/example.mjs", {}, use);
  const headers = { cookie: "user=alice" };
  const message = { id: "m1", role: "user", parts: [{ type: "text", text: "My orders?" }] };
  const body = { id: "chat-1", trigger: "submit-message", messages: [message] };
  expect(await served(async (url) => (await post(`${url}/api/chat`, body, headers)).text())).toContain("Teapot");
  const stored = await served(async (url) => (await fetch(`${url}/api/chat/chat-1`, { headers })).text());
  expect(stored).toMatch(/My orders\?.*Order 1001 \(Teapot\) is delivered/s);
});

test("the SDK runs in an ES module from esbuild that has no banner", async () => {
  await esbuild("sdk-main.mjs --format=esm --outfile=dist/sdk.mjs");
  await expect_jobs(run_in(project, "dist/sdk.mjs"), SDK_JOBS);
});

test.for(["esm", "cjs"])("every package runs in a bundle from esbuild, as %s", async (format, context) => {
  const env = await database_env(context);
  const file = format === "esm" ? "dist/all.mjs" : "dist/all.cjs";
  await (format === "esm" ? esbuild_as_documented("all-main.mjs", file) : esbuild(`all-main.mjs --outfile=${file}`));
  await expect_jobs(run_in(project, file, env), ALL_JOBS);
});

test("a bundle with no node_modules names each module that it needs, and runs once they are there", async (context) => {
  const folder = work_files(join(root, "alone"));
  const run = run_in(folder, "all.mjs", await database_env(context));
  await esbuild_as_documented("all-main.mjs", join(folder, "all.mjs"));
  const expect_missing = async (needs) => {
    const results = await run(Object.keys(needs));
    for (const [job, [module, owner]] of Object.entries(needs)) {
      const advice = `needs ${module}.* must stay outside a bundle.* Install the tarball of @downcity/${owner} in`;
      expect.soft(JSON.stringify(results[job]), job).toMatch(new RegExp(advice));
    }
  };
  await expect_missing({
    store: ["fs-native-extensions", "workspace"],
    env: ["dotenv", "workspace"],
    config: ["@downcity/agent", "agent"],
    isolated: ["@downcity/sandbox-vm", "sandbox-vm"],
  });
  expect(JSON.stringify(await run(["postgres"]))).toContain("1 of 1 left.");

  write_files(folder, { "node_modules/.keep": "" });
  for (const name of ["fs-native-extensions", "dotenv"])
    symlinkSync(join(project, "node_modules", name), join(folder, "node_modules", name));
  await expect_missing({
    search: ["@vscode/ripgrep", "workspace"],
    pdf: ["unpdf", "workspace"],
    image: ["@silvia-odwyer/photon-node", "agent"],
    docker: ["dockerode", "sandbox-docker"],
    vm: ["@downcity/sandbox-vm", "sandbox-vm"],
  });

  await sh(folder, `rm -r node_modules && npm install --prefix . ${tarball("@downcity/workspace")}`);
  await expect_jobs(run, ["search", "pdf", "env", "local"]);
});

test("a Next.js route handler runs every package after `next build`, and the SDK in standalone output", async (context) => {
  const env = { ...(await database_env(context)), NEXT_TELEMETRY_DISABLED: "1" };
  write_files(project, {
    "next.config.mjs": DOCS.find(({ file }) => file === "next.config.mjs").code,
    "app/jobs/route.js": `import * as extras from "../../extras.mjs";
      import { jobs, run } from "../../sdk.mjs";
      export const POST = async (request) => Response.json(await run({ ...jobs, ...extras.jobs }, await request.json()));`,
  });
  const next = "node node_modules/next/dist/bin/next";
  expect(await sh(project, `${next} build 2>&1`, env)).not.toMatch(/warning/i);
  const ask = (folder, command) => (words) =>
    with_server(folder, command, env, async (url) => (await post(`${url}/jobs`, words)).json());
  await expect_jobs(ask(project, `${next} start --hostname 127.0.0.1`), ALL_JOBS);

  const deployed = work_files(join(root, "deployed"));
  cpSync(join(project, ".next/standalone"), deployed, { recursive: true, verbatimSymlinks: true });
  await expect_jobs(ask(deployed, "node server.js"), [...SDK_JOBS, "postgres"]);
});
