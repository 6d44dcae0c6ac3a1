import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { RemoteAgent } from "@downcity/agent/client";
import { BIN, clean_env } from "../support/index.ts";

export const TOKEN = "the-token-of-every-host";

/** A prompt for the fleet's model: call these tools in turn, taking `ms` over each reply and each call. */
export const job = (tag, tools, ms = 0) => JSON.stringify({ tag, tools, ms });

/** `downcity serve` processes on one project, in `folder`, and one database. `stop()` ends them. */
export function make_fleet(folder, database_url, storage_options = {}) {
  const [project, ledger] = [join(folder, "project"), join(folder, "ledger")];
  cpSync(join(import.meta.dirname, "fleet"), project, { recursive: true });
  const config = {
    storage: { use: "@downcity/storage-postgres", options: { url: { env: "DATABASE_URL" }, ...storage_options } },
    agents: { worker: { model: "./model.mjs", plugins: ["./work.mjs"] } },
  };
  const configure = (changes) =>
    writeFileSync(join(project, "downcity.config.json"), JSON.stringify({ ...config, ...changes }));
  configure({});
  writeFileSync(ledger, "");
  const started = [];

  async function add_host(url = database_url) {
    const own = { DOWNCITY_TRUST: "1", DOWNCITY_TOKEN: TOKEN, DATABASE_URL: url, LEDGER: ledger };
    const env = { ...clean_env(join(folder, "home")), ...own };
    const child = spawn(process.execPath, [BIN, "serve", "--port", "0"], { cwd: project, env });
    const host = { child, stderr: "", url: "", exited: once(child, "exit") };
    started.push(host);
    child.stderr.on("data", (text) => (host.stderr += text));
    const failed = host.exited.then(() => Promise.reject(new Error(host.stderr)));
    host.url = String((await Promise.race([once(child.stdout, "data"), failed]))[0]).trim();
    return host;
  }

  return {
    /** Replaces top-level keys of the config, for the hosts that start afterwards. */
    configure,
    /** Lets the paced model or tool go on, on every host. */
    open: (gate) => writeFileSync(`${ledger}.${gate}`, ""),
    add_host,
    add_hosts: (count) => Promise.all(Array.from({ length: count }, () => add_host())),
    /** A client behind a load balancer that sends each request to the next of `hosts`, alive or not. */
    client(hosts, options = {}) {
      let count = 0;
      const balance = (url, init) => fetch(url.replace(hosts[0].url, hosts[count++ % hosts.length].url), init);
      return new RemoteAgent({ url: hosts[0].url, token: TOKEN, id: "worker", fetch: balance, ...options });
    },
    /** Each run of a tool, as [tag, process id]. */
    runs: () =>
      readFileSync(ledger, "utf8")
        .split("\n")
        .filter(Boolean)
        .map((line) => line.split(" ")),
    stop: () => Promise.all(started.map(({ child, exited }) => child.kill("SIGKILL") && exited)),
  };
}
