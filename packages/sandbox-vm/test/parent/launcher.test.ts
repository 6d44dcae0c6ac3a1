// @module-tag slow
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { temp_folder } from "../../../../test/support/index.ts";
import { children_of, shell_in } from "../support.ts";

const PATIENT = { timeout: 30_000 };

function is_running(pid) {
  const states = execFileSync("ps", ["-A", "-o", "pid=,stat="], { encoding: "utf8" });
  return new RegExp(`^\\s*${pid} +[^Z ]`, "m").test(states);
}

function start_host(rest) {
  const [project, temp] = [temp_folder(), temp_folder()];
  const code = `import { Agent } from "@downcity/agent"; import { VmSandbox } from "@downcity/sandbox-vm";
    import { Shell, Workspace } from "@downcity/workspace";
    const workspace = new Workspace({ id: "w", path: process.argv[1], shell: new Shell({ sandbox: new VmSandbox() }) });
    const agent = new Agent({ id: crypto.randomUUID() });
    const exec = (cmd) => agent.call_tool({ workspace, name: "shell_exec", input: { cmd } });
    ${rest}`;
  const env = { ...process.env, TMPDIR: temp };
  const host = spawn(process.execPath, ["--input-type=module", "-e", code, project], { env, stdio: "inherit" });
  onTestFinished(() => void host.kill("SIGKILL"));
  return { host, project, temp };
}

test("the child has none of the host's environment, is replaced when it dies, and ends on dispose", async () => {
  const { exec, output, path, dispose } = await shell_in();
  const cut_off = exec("touch began; sleep 600").catch((error) => error);
  await expect.poll(() => existsSync(join(path, "began")), PATIENT).toBe(true);
  const [child] = children_of();
  if (process.platform === "linux")
    expect(readFileSync(`/proc/${child}/environ`, "utf8")).not.toMatch(/PATH|HOME|NODE_OPTIONS/);
  process.kill(child, "SIGKILL");
  expect(await cut_off).toMatchObject({ code: "ISOLATE_CRASHED" });
  expect(await output("echo again")).toBe("again\n");
  await dispose();
  expect(children_of()).toEqual([]);
});

test("a spinning child dies with a killed host, and takes its /tmp along", async () => {
  const { host, project, temp } = start_host(
    `await exec('js -e "fs = require(\\\\"fs\\\\"); fs.writeFileSync(\\\\"began\\\\", \\\\"\\\\"); for (;;);"');`,
  );
  await expect.poll(() => existsSync(join(project, "began")), PATIENT).toBe(true);
  const [child] = children_of(host.pid);
  host.kill("SIGKILL");
  await expect.poll(() => is_running(child), PATIENT).toBe(false);
  expect(readdirSync(temp).filter((name) => name.startsWith("downcity-vm"))).toEqual([]);
});

test("an idle child does not keep the host alive, and a busy one does", async () => {
  const { host, project } = start_host('await exec("true"); await exec("sleep 0.2; touch ended");');
  expect(await once(host, "exit")).toEqual([0, null]);
  expect(existsSync(join(project, "ended"))).toBe(true);
});
