// Replays recorded sessions to one framework. The servers run here and the framework in a child, so its CPU time is its own.
import { execFile, execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { in_scratch, QUIET_PEERS } from "../report.mjs";
import { Script } from "./script.mjs";
import { pricing_server } from "./server.mjs";

const { PATH, AGENT_OPTIONS, TRACE } = process.env;

async function set_up(subject, folder, { name, steps }) {
  const project = join(folder, "project");
  mkdirSync(project, { recursive: true });
  execFileSync("git", ["init", "--quiet", "--initial-branch=main", project]);
  const script = new Script(steps, project, subject);
  let last_request;
  const server = await pricing_server((request) => {
    last_request = request;
    return script.answer(request);
  });
  const turns = steps.filter(({ user }) => user).map(({ user, seconds }) => ({ user, seconds }));
  const commands = steps.flatMap(({ calls }) => calls.filter(({ tool }) => tool === "bash"));
  function close() {
    if (TRACE) {
      mkdirSync(TRACE, { recursive: true });
      const lines = server.requests.map((request) => `${JSON.stringify(request)}\n`);
      writeFileSync(join(TRACE, `${subject}-${name}.jsonl`), lines.join(""));
      writeFileSync(join(TRACE, `${subject}-${name}-last-request.json`), JSON.stringify(last_request ?? {}, null, 1));
    }
    server.close();
  }
  return { script, requests: server.requests, close, job: { folder, url: server.url, turns, commands } };
}

/** Gives the tokens of every request, and the framework's CPU time. */
export function replay(subject, sessions) {
  return in_scratch(async (root) => {
    const stages = await Promise.all(sessions.map((session, n) => set_up(subject, join(root, `${n}`), session)));
    const home = join(root, "home");
    mkdirSync(home);
    const worker = promisify(execFile)(process.execPath, [...process.execArgv, `${import.meta.dirname}/worker.mjs`], {
      env: { PATH, HOME: home, AGENT_OPTIONS, ...QUIET_PEERS },
    });
    worker.child.stdin.end(JSON.stringify({ subject, sessions: stages.map(({ job }) => job) }));
    const { stdout } = await worker.finally(() => {
      for (const stage of stages) stage.close();
    });
    for (const { script } of stages) script.assert_finished();
    return { ...JSON.parse(stdout.trimEnd().split("\n").at(-1)), requests: stages.flatMap(({ requests }) => requests) };
  });
}
