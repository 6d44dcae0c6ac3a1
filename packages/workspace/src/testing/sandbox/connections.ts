import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import type { CommandUser } from "../../protocol/shell.ts";
import { fetch_command, type Suite } from "./harness.ts";

/** Loopback is the sandbox's own, unless a command sends it to the proxy. */
const fetch_from_host = (port: number) => `unset no_proxy NO_PROXY; ${fetch_command(`http://127.0.0.1:${port}/`)}`;

/** Gives these answers in turn, and keeps the questions. */
function user_who_says(...answers: string[]): CommandUser & { asked: string[] } {
  const asked: string[] = [];
  return { asked, ask: async ({ message }) => answers[asked.push(message) - 1] };
}

export function check_connections(suite: Suite): void {
  suite.check_shell("a connection that nobody allows fails, and the result names it", async (shell, trial) => {
    const server = await trial.serve();
    for (const user of [undefined, user_who_says("deny")]) {
      const { exit_code, stderr } = await shell.exec(fetch_from_host(server.port), { user });
      assert.notEqual(exit_code, 0);
      assert.ok(stderr.includes(`refused 127.0.0.1:${server.port}`), stderr);
    }
    assert.equal(server.connections, 0);
  });

  suite.check_shell("a domain that is allowed once serves that command alone", async (shell, trial) => {
    const cmd = fetch_from_host((await trial.serve()).port);
    const user = user_who_says("once", "deny");
    assert.equal((await shell.exec(`${cmd}; ${cmd}`, { user })).stdout, "from the host".repeat(2));
    assert.equal(user.asked.length, 1);
    assert.notEqual((await shell.exec(cmd, { user })).exit_code, 0);
  });

  suite.check_shell("an allowed domain opens no other, even by a redirect", async (shell, trial) => {
    const other = await trial.serve();
    const first = await trial.serve(`http://127.0.0.1:${other.port}/`);
    const user = user_who_says("project", "deny");
    assert.notEqual((await shell.exec(fetch_from_host(first.port), { user })).exit_code, 0);
    assert.deepEqual([user.asked.length, first.connections, other.connections], [2, 1, 0]);
  });

  suite.check_shell("commands that run together each ask their own user, who may take long", async (shell, trial) => {
    const cmd = fetch_from_host((await trial.serve()).port);
    await shell.ok("true");
    const slow: CommandUser = { ask: () => sleep(3000, "once") };
    const [allowed, denied] = await Promise.all([
      shell.exec(cmd, { user: slow, timeout_ms: 2500 }),
      shell.exec(cmd, { user: user_who_says("deny") }),
    ]);
    assert.deepEqual([allowed.stdout, denied.stdout], ["from the host", ""]);
  });
}
