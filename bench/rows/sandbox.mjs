// A confined command, in the local sandbox and in Docker. The Docker rows start a private engine, which needs root.
import assert from "node:assert/strict";
import { execFile, execFileSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { Agent } from "@downcity/agent";
import { scripted_model } from "@downcity/agent/testing";
import { LocalStorage, Shell, Workspace } from "@downcity/workspace";
import { in_scratch, median, print_header, print_row, timed } from "../lib/report.mjs";

const ROUNDS = Number(process.env.ROUNDS ?? 20);
const run = promisify(execFile);

async function time_echo(echo) {
  let output;
  const ms = await timed(async () => {
    output = await echo();
  });
  assert.equal(output, "hi\n");
  return ms;
}

async function make_workspace(root, name, options) {
  const { default: factory } = await import(`@downcity/sandbox-${name}`);
  const storage = new LocalStorage({ root: join(root, "storage") });
  const shell = new Shell({ sandbox: factory(options) });
  return { storage, workspace: new Workspace({ id: name, path: join(root, "project"), storage, shell }) };
}

async function open_shell(root, name, options) {
  const { storage, workspace } = await make_workspace(root, name, options);
  const open = await workspace.open({ scope: storage.scope([name]) });
  return { ...open, echo: async () => (await open.shell.exec({ cmd: "echo hi" })).stdout };
}

/** Runs in a process of its own, so that neither loaded modules nor an earlier peak flatter it. */
async function measure_fresh(root, name, options) {
  const open = await open_shell(root, name, options);
  const first_ms = await time_echo(open.echo);
  const before = process.memoryUsage.rss();
  const result = await open.shell.exec({ cmd: "yes | head -c 100000000; echo end", on_output() {} });
  const extra_mib = (process.resourceUsage().maxRSS * 1024 - before) / 2 ** 20;
  assert.match(result.stdout, /^y\n[\s\S]+ 9\d{7} bytes left out[\s\S]+y\nend\n$/);
  await open.close();
  return { first_ms, extra_mib };
}

/** From the model's first call to its result, when the model took a second to make it. */
async function first_in_turn(root, name, options) {
  const { workspace } = await make_workspace(root, name, options);
  const times = [];
  const call = { calls: [{ name: "shell_exec", input: { cmd: "echo hi" } }] };
  await using agent = new Agent({ id: name, model: scripted_model([() => sleep(1000, call), "Done."]) });
  for await (const event of await (await agent.sessions.create({ workspace })).prompt({ query: "Go." })) {
    if (event.type === "tool_call" || event.type === "tool_result") times.push(performance.now());
    if (event.type === "tool_result") assert.equal(event.output.stdout, "hi\n");
  }
  return times[1] - times[0];
}

async function compare(root, name, options, peer_name, peer) {
  const open = await open_shell(root, name, options);
  const [ours, theirs] = [[], []];
  for (let round = 0; round <= ROUNDS; round++) {
    // Back to back, so that no command gains from the shell that was started while the peer ran.
    const burst = [];
    for (let count = 0; count < 20; count++) burst.push(await time_echo(open.echo));
    const peer_ms = await time_echo(peer);
    if (round === 0) continue;
    ours.push(...burst);
    theirs.push(peer_ms);
  }
  await open.close();
  const argv = [...process.execArgv, import.meta.filename, JSON.stringify([root, name, options])];
  const fresh = [];
  for (let count = 0; count < 3; count++) fresh.push(JSON.parse((await run(process.execPath, argv)).stdout));
  const waits = [];
  for (let count = 0; count < 5; count++) waits.push(Number((await run(process.execPath, [...argv, "turn"])).stdout));
  const extra_mib = Math.max(...fresh.map((each) => each.extra_mib));
  const ratio = median(theirs) / median(ours);
  const compared = `${peer_name} ${median(theirs).toFixed(1)} ms`;
  return [
    [`Warm command, ${name}`, `${median(ours).toFixed(2)} ms`, compared, ratio, "≥ 20×", ratio >= 20],
    [`A turn's first command, ${name}`, `${median(waits).toFixed(1)} ms`, "", undefined, "< 10 ms", median(waits) < 10],
    [`First command with no turn before it, ${name}`, `${median(fresh.map((each) => each.first_ms)).toFixed(0)} ms`],
    [`100 MB of output, ${name}`, `${extra_mib.toFixed(0)} MiB extra`, "", undefined, "< 50 MiB", extra_mib < 50],
  ];
}

async function local_rows(root) {
  const { SandboxManager } = await import("@anthropic-ai/sandbox-runtime");
  const { rgPath } = await import("@vscode/ripgrep");
  // It leaves placeholder files in its working folder.
  const folder = join(root, "peer");
  mkdirSync(folder);
  process.chdir(folder);
  await SandboxManager.initialize({
    network: { allowedDomains: [], deniedDomains: [] },
    filesystem: { denyRead: [], allowWrite: [folder], denyWrite: [] },
    ripgrep: { command: rgPath },
  });
  try {
    return await compare(root, "local", {}, "sandbox-runtime per command", async () => {
      const { stdout } = await run("sh", ["-c", await SandboxManager.wrapWithSandbox("echo hi")]);
      SandboxManager.cleanupAfterCommand();
      return stdout;
    });
  } finally {
    await SandboxManager.reset();
  }
}

async function docker_rows(root) {
  const { engine_problem, start_engine, TEST_IMAGE } = await import(
    "../../packages/sandbox-docker/test/support/engine.ts"
  );
  if (engine_problem()) return [["Docker", `not run: ${engine_problem()}`]];
  const engine = await start_engine();
  process.env.DOCKER_HOST = engine.host;
  try {
    const HostConfig = { NetworkMode: "none", Init: true };
    const container = await engine.docker.createContainer({ Image: TEST_IMAGE, Cmd: ["sleep", "3600"], HostConfig });
    await container.start();
    return await compare(root, "docker", { image: TEST_IMAGE }, "dockerode exec per command", async () => {
      const exec = await container.exec({ Cmd: ["sh", "-c", "echo hi"], AttachStdout: true, AttachStderr: true });
      const frame = await buffer(await exec.start({}));
      assert.equal((await exec.inspect()).ExitCode, 0);
      return frame.subarray(8).toString();
    });
  } finally {
    await engine.stop();
  }
}

if (process.argv[2]) {
  const measure = process.argv[3] ? first_in_turn : measure_fresh;
  console.log(JSON.stringify(await measure(...JSON.parse(process.argv[2]))));
} else {
  await in_scratch(async (root) => {
    execFileSync("git", ["init", "--quiet", join(root, "project")]);
    const rows = [...(await local_rows(root)), ...(await docker_rows(root))];
    print_header();
    for (const row of rows) print_row(...row);
  });
}
