import assert from "node:assert/strict";
import { is_downcity_error } from "../../protocol/errors.ts";
import { SANDBOX_API_VERSION } from "../../protocol/sandbox.ts";
import type { Suite } from "./harness.ts";

export function check_contract(suite: Suite): void {
  suite.check("describes itself, and gets the tools that its capabilities support", async (trial) => {
    const { name, api_version, capabilities } = await suite.factory(suite.options);
    assert.match(name, /\S/);
    assert.equal(api_version, SANDBOX_API_VERSION);
    for (const key of ["native_programs", "streaming", "sessions"] as const) {
      assert.equal(typeof capabilities[key], "boolean", key);
    }
    const { tools } = await trial.enter();
    assert.ok(tools.includes("shell_exec"));
    assert.equal(tools.includes("shell_session"), capabilities.sessions);
  });

  suite.check("refuses an option that it does not know, by name", async () => {
    await assert.rejects(
      async () => suite.factory({ ...suite.options, no_such_option: true }),
      (error) => is_downcity_error(error, "INVALID_OPTION") && error.message.includes("no_such_option"),
    );
  });

  suite.check("opens independent instances from one description", async (trial) => {
    trial.write({ "name.txt": "first", "../second/name.txt": "second" });
    const sandbox = await suite.factory(suite.options);
    const first = await trial.enter({ sandbox });
    const second = await trial.enter({ sandbox, id: "second", path: trial.path("../second") });
    assert.deepEqual(await Promise.all([first.ok("cat name.txt"), second.ok("cat name.txt")]), ["first", "second"]);
    await Promise.all([first.close(), first.close()]);
    await assert.rejects(first.exec("true"), { code: "SHELL_CLOSED" });
    assert.equal(await second.ok("cat name.txt"), "second");
  });
}
