import assert from "node:assert/strict";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { Workspace, type WorkspaceOptions } from "../../index.ts";
import type { Sandbox, SandboxCapabilities } from "../../protocol/sandbox.ts";
import type { Awaitable } from "../../protocol/schema.ts";
import type { ExecRequest, ExecResult } from "../../protocol/shell.ts";
import type { WorkspaceToolContext } from "../../protocol/workspace.ts";
import type { ShellLimits } from "../../shell/launcher.ts";
import { remove_folder } from "../../shell/remove.ts";
import type { SessionReport } from "../../shell/sessions.ts";
import { Shell } from "../../shell/shell.ts";
import { LocalStorage } from "../../storage/local.ts";

export type SandboxFactory = (options: Record<string, unknown>) => Awaitable<Sandbox>;

export interface Suite {
  module: string;
  factory: SandboxFactory;
  options: Record<string, unknown>;
  capabilities: SandboxCapabilities;
  check(name: string, run: (trial: Trial) => Promise<void>): void;
  /** A check that starts in the empty project, with the default options. */
  check_shell(name: string, run: (shell: Entered, trial: Trial) => Promise<void>): void;
}

export type Entered = Awaited<ReturnType<Trial["enter"]>>;
type EnterOptions = Partial<WorkspaceOptions> & { sandbox?: Sandbox; storage_root?: string };

/** One check's temp folder, with a project in it, and all that the check starts. */
export class Trial {
  readonly root = realpathSync(mkdtempSync(join(tmpdir(), "downcity-conformance-")));
  readonly project = join(this.root, "project");
  readonly #make_sandbox: () => Awaitable<Sandbox>;
  readonly #clean_ups: (() => unknown)[] = [() => remove_folder(this.root)];

  constructor(make_sandbox: () => Awaitable<Sandbox>) {
    this.#make_sandbox = make_sandbox;
    mkdirSync(this.project);
  }

  /** Here and below, a path is relative to the project. */
  write(files: Record<string, string>): void {
    for (const [name, content] of Object.entries(files)) {
      mkdirSync(dirname(this.path(name)), { recursive: true });
      writeFileSync(this.path(name), content);
    }
  }

  path(name: string): string {
    return resolve(this.project, name);
  }

  read(name: string): string | undefined {
    return existsSync(this.path(name)) ? readFileSync(this.path(name), "utf8") : undefined;
  }

  list(name: string): string[] {
    return readdirSync(this.path(name));
  }

  set_host_variable(name: string, value: string): void {
    const before = process.env[name];
    process.env[name] = value;
    this.defer(() =>
      before === undefined ? delete process.env[name] : Object.assign(process.env, { [name]: before }),
    );
  }

  /** A server on the host's loopback that answers "from the host", or else sends the client on to `location`. */
  async serve(location?: string): Promise<{ port: number; connections: number }> {
    const state = { port: 0, connections: 0 };
    const server = createServer((_, response) =>
      response.writeHead(location ? 302 : 200, location ? { location } : {}).end("from the host"),
    );
    server.on("connection", () => state.connections++);
    await new Promise<void>((listening) => server.listen(0, "127.0.0.1", listening));
    this.defer(() => server.close().closeAllConnections());
    return Object.assign(state, { port: (server.address() as AddressInfo).port });
  }

  async enter({ sandbox, storage_root, ...options }: EnterOptions = {}, limits: Partial<ShellLimits> = {}) {
    const storage = new LocalStorage({ root: this.path(storage_root ?? "../storage") });
    const shell = new Shell({ sandbox: sandbox ?? (await this.#make_sandbox()), ...limits });
    const workspace = new Workspace({ id: "project", path: this.project, storage, shell, ...options });
    const open = await workspace.open({ scope: storage.scope(["agents", "tester", "workspaces", workspace.id]) });
    this.defer(() => open.close());
    const exec = async (cmd: string, request?: Partial<ExecRequest>) =>
      (await open.shell?.exec({ cmd, ...request })) as ExecResult;
    const call = async (name: string, input: Record<string, unknown>, context?: Partial<WorkspaceToolContext>) => {
      const defaults = { signal: new AbortController().signal, env: workspace.get_env(), report() {} };
      return open.tools[name]?.execute(input, { ...defaults, ...context });
    };
    return {
      workspace,
      tools: Object.keys(open.tools),
      exec,
      /** The stdout of a command that must succeed. */
      async ok(cmd: string) {
        const result = await exec(cmd);
        assert.equal(result.exit_code, 0, `${cmd.slice(0, 200)} gave ${JSON.stringify(result)}`);
        return result.stdout;
      },
      call,
      session: async (input: Record<string, unknown>, context?: Partial<WorkspaceToolContext>) =>
        (await call("shell_session", input, context)) as SessionReport,
      domains: open.shell?.domains,
      close: () => open.close(),
    };
  }

  defer(clean_up: () => unknown): void {
    this.#clean_ups.push(clean_up);
  }

  async clean_up(): Promise<void> {
    for (const clean_up of this.#clean_ups.reverse()) await clean_up();
  }
}

/** Fetches a URL with whichever client the sandbox has. */
export function fetch_command(url: string): string {
  return `if command -v curl >/dev/null; then curl -sSfL -m 20 ${url}; else wget -q -O - ${url}; fi`;
}
