import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdtempSync, realpathSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { RemoteHost } from "@downcity/agent/client";

const ROOT = join(import.meta.dirname, "../../../..");

/** A `downcity serve` process on a copy of ./project, with storage of its own. */
export class Served {
  readonly folder = realpathSync(mkdtempSync(join(tmpdir(), "downcity-console-")));
  readonly project = join(this.folder, "shop");
  readonly home = join(this.folder, "home");
  /** With the token, as printed. */
  address;
  host;
  #child;

  constructor() {
    cpSync(join(import.meta.dirname, "project"), this.project, { recursive: true });
    cpSync(join(ROOT, "examples/plugins/checklist.ts"), join(this.project, "checklist.ts"));
    symlinkSync(join(ROOT, "node_modules"), join(this.folder, "node_modules"));
  }

  /** A second start takes the same port. */
  async start(...flags) {
    const old = this.address && new URL(this.address);
    const env = { ...process.env, NODE_OPTIONS: "", DOWNCITY_HOME: this.home, DOWNCITY_TRUST: "1", DOWNCITY_TOKEN: "" };
    const args = [join(ROOT, "packages/cli/bin/downcity.cjs"), "serve", "--port", old?.port ?? "0", ...flags];
    this.#child = spawn(process.execPath, args, { cwd: this.project, env, stdio: ["ignore", "pipe", "pipe"] });
    let errors = "";
    this.#child.stderr.on("data", (chunk) => {
      errors += chunk;
    });
    const { value: printed } = await createInterface(this.#child.stdout)[Symbol.asyncIterator]().next();
    if (!printed) throw new Error(`downcity serve printed no address.\n${errors}`);
    this.address = printed;
    const { origin, hash } = new URL(this.address);
    const headers = { authorization: `Bearer ${hash.replace("#token=", "")}` };
    // As the page does, so that the client outlasts a restart.
    const { token } = await (await fetch(`${origin}/sign-in`, { method: "POST", headers })).json();
    this.host = new RemoteHost({ url: origin, token });
    return this;
  }

  async stop(signal = "SIGTERM") {
    if (this.#child?.kill(signal)) await once(this.#child, "exit");
  }

  async remove() {
    await this.stop();
    rmSync(this.folder, { recursive: true, force: true });
  }
}
