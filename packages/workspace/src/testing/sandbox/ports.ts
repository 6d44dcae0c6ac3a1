import assert from "node:assert/strict";
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { until } from "../until.ts";
import type { Suite } from "./harness.ts";

async function free_port(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

/** Serves the current folder with whichever server the sandbox has. */
function serve_command(port: number): string {
  const script = `http.createServer((_, response) => response.end(fs.readFileSync("index.html"))).listen(${port})`;
  return `if command -v node >/dev/null; then node -e '${script}'
    elif command -v python3 >/dev/null; then python3 -m http.server ${port}; else busybox httpd -f -p ${port}; fi`;
}

export function check_ports(suite: Suite): void {
  suite.check_shell("a session's port opens on the host's loopback, until it stops", async (shell, trial) => {
    trial.write({ "index.html": "page ".repeat(100_000) });
    const port = await free_port();
    const { session_id, urls } = await shell.session({ action: "start", cmd: serve_command(port), ports: [port] });
    assert.deepEqual(urls, [`http://127.0.0.1:${port}`]);
    const get = async () => (await fetch(`http://127.0.0.1:${port}/`)).text();
    await until("the server answers", () => get().catch(() => false));
    assert.deepEqual(await Promise.all([get(), get(), get()]), Array(3).fill(trial.read("index.html")));
    await shell.session({ action: "stop", session_id });
    await assert.rejects(get());
  });

  suite.check_shell("a taken port is an error, and the command does not run", async (shell, trial) => {
    const { port } = await trial.serve();
    await assert.rejects(shell.session({ action: "start", cmd: "touch ran", ports: [port] }), { code: "PORT_IN_USE" });
    assert.equal(await shell.ok("ls"), "");
  });
}
