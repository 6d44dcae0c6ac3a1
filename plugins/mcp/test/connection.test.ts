// @module-tag slow
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { temp_folder } from "../../../test/support/index.ts";
import { host_with, is_alive, sample, script, tool_names } from "./support.ts";

const patiently = { timeout: 20_000 };

/** Runs a script until the test ends, and returns the first thing that it prints. */
async function start(args, options) {
  const child = spawn(process.execPath, args, { stdio: ["ignore", "pipe", "ignore"], ...options });
  onTestFinished(() => void child.kill("SIGKILL"));
  const [line] = await once(child.stdout, "data");
  return { child, printed: `${line}`.trim(), exited: once(child, "exit") };
}

describe("stdio", () => {
  test("a server that dies mid-call gives a tool error, and comes back", async () => {
    const log = join(temp_folder(), "log");
    const calls = [
      { name: "mcp_s_pid", input: {} },
      { name: "mcp_s_die", input: { log } },
      { name: "mcp_s_pid", input: {} },
    ];
    const host = await host_with({ s: sample() }, { replies: [{ calls }, "Done."] });
    const { success, events } = await host.prompt("Go.");
    const [before, death, after] = events.filter((event) => event.type === "tool_result");
    expect(success).toBe(true);
    expect(death).toMatchObject({ error: "MCP_SERVER_FAILED", output: expect.stringContaining("exit code 3") });
    expect(death.output).toContain("out of cheese");
    expect(after.output).toMatch(/^\d+$/);
    expect(after.output).not.toBe(before.output);
    expect(readFileSync(log, "utf8")).toBe("ran\n");
  });

  test("a stop and a timeout cancel the call on the server, which stays up", async () => {
    const folder = temp_folder();
    const { agent, workspace, call } = await host_with({ s: sample() }, { options: { timeout_ms: 3000 } });
    const pid = await call("mcp_s_pid");
    const stop = new AbortController();
    const input = { log: join(folder, "stop") };
    const stopped = agent.call_tool({
      workspace,
      name: "mcp_s_wait",
      input,
      signal: stop.signal,
      on_output: () => stop.abort(),
    });
    await expect(stopped).rejects.toThrow();
    await expect(call("mcp_s_wait", { log: join(folder, "timeout") })).rejects.toMatchObject({ code: "TOOL_TIMEOUT" });
    for (const log of ["stop", "timeout"]) {
      await expect.poll(() => readFileSync(join(folder, log), "utf8"), patiently).toBe("cancelled");
    }
    expect(await call("mcp_s_pid")).toBe(pid);
  });

  test("too large a message fails its call alone", async () => {
    const host = await host_with({ s: sample() }, { options: { max_message_bytes: 100_000 } });
    await expect(host.call("mcp_s_big", { bytes: 200_000 })).rejects.toThrow("max_message_bytes");
    expect(await host.call("mcp_s_big", { bytes: 3 })).toBe("xxx");
  });

  test.each([
    [{ cwd: "../gone" }, /`cwd`, .*gone, does not exist/],
    [{ command: "node server.js", args: [] }, /the rest in `args`/],
  ])("%j says what is missing", async (config, message) => {
    await expect(host_with({ s: sample(config) })).rejects.toThrow(message);
  });

  test("a server that cannot start is named with its last words, unless it is optional", async () => {
    const broken = { command: process.execPath, args: ["-e", "console.error('API_KEY is not set'); process.exit(1)"] };
    const silent = { command: process.execPath, args: ["-e", "process.stdin.resume()"] };
    await expect(host_with({ good: sample(), broken })).rejects.toThrow(/"broken" did not start.*API_KEY is not set/s);
    await expect(host_with({ typo: { command: "no-such-program" } })).rejects.toThrow(/"typo".*no-such-program ENOENT/);
    await expect(host_with({ silent }, { options: { connect_timeout_ms: 200 } })).rejects.toThrow(/"silent".*time/);
    expect(await tool_names(await host_with({ s: sample(), broken: { ...broken, optional: true } }))).toContain(
      "mcp_s_pid",
    );
  });

  // Like a server under npx, it is not the host's own child. It ignores SIGTERM and the end of its input.
  const stubborn = {
    command: "sh",
    args: ["-c", '"$0" "$1"; true', process.execPath, script("stdio.mjs")],
    env: { STUBBORN: "1" },
  };

  test("a server ends with dispose()", async () => {
    const host = await host_with({ s: stubborn });
    const pid = await host.call("mcp_s_pid");
    expect(is_alive(pid)).toBe(true);
    await host.dispose();
    await expect.poll(() => is_alive(pid), patiently).toBe(false);
  });

  test("a server ends when the host is killed", async () => {
    const { child, printed: pid } = await start([script("host.mjs"), JSON.stringify(stubborn)], { cwd: temp_folder() });
    expect(is_alive(pid)).toBe(true);
    child.kill("SIGKILL");
    await expect.poll(() => is_alive(pid), patiently).toBe(false);
  });
});

describe.each(["2025", "2026"])("HTTP, protocol of %s", (ERA) => {
  const serve = (PORT = "0") => start([script("http.mjs")], { env: { ERA, PORT } });
  const at = (port, token = "sesame") => ({
    type: "http",
    url: `http://127.0.0.1:${port}/mcp`,
    headers: { Authorization: `Bearer ${token}` },
  });

  test("a server that dies mid-call gives a tool error, and is found again", async () => {
    const { child, printed: port } = await serve();
    await expect(host_with({ s: at(port, "wrong") })).rejects.toThrow(/"s" did not start.*401/);
    const host = await host_with({ s: at(port) });
    expect(await host.call("mcp_s_pid")).toBe(`${child.pid}`);

    await expect(host.call("mcp_s_die")).rejects.toMatchObject({ code: "MCP_SERVER_FAILED" });
    await expect(host.call("mcp_s_pid")).rejects.toThrow("ECONNREFUSED");
    const second = await serve(port);
    expect(await host.call("mcp_s_pid")).toBe(`${second.child.pid}`);
  });

  test("a restart between calls goes unnoticed", async () => {
    const first = await serve();
    const host = await host_with({ s: at(first.printed) });
    first.child.kill();
    await first.exited;
    const second = await serve(first.printed);
    expect(await host.call("mcp_s_pid")).toBe(`${second.child.pid}`);
  });
});
