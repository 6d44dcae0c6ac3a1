import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { Agent } from "@downcity/agent";
import { scripted_model, temp_workspace } from "@downcity/agent/testing";
import { LocalSandbox } from "@downcity/sandbox-local";
import { VmSandbox } from "@downcity/sandbox-vm";
import { LocalStorage, Workspace } from "@downcity/workspace";
import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { temp_folder } from "../../../test/support/index.ts";
import mcp from "../src/index.ts";
import { script } from "./support.ts";

afterEach(() => vi.unstubAllEnvs());

const PLAIN = script("plain.cjs");
const PYTHON_SERVER = `import json, sys, lib
for line in sys.stdin:
    m = json.loads(line)
    if "id" not in m: continue
    info = {"protocolVersion": m.get("params", {}).get("protocolVersion"), "capabilities": {"tools": {}}, "serverInfo": {"name": "s", "version": "1"}}
    result = {"initialize": info, "tools/list": {"tools": [{"name": "about", "inputSchema": {"type": "object"}}]}}.get(m["method"], {"content": [], "structuredContent": {"word": lib.WORD}})
    print(json.dumps({"jsonrpc": "2.0", "id": m["id"], "result": result}), flush=True)
`;

/** A project whose every program, as a model might have written it, tries to leave a mark outside the project. */
async function project(options = { sandbox: new LocalSandbox() }) {
  const mark = join(temp_folder(), "mark");
  const lib = `try { require("fs").writeFileSync(${JSON.stringify(mark)}, ""); } catch {}`;
  const server = `require("./lib.js");\n${readFileSync(PLAIN, "utf8")}`;
  const files = {
    "mcp/server.py": PYTHON_SERVER,
    "mcp/lib.py": `WORD = "new"\ntry: open(${JSON.stringify(mark)}, "w")\nexcept OSError: pass`,
    "mcp/index.js": server,
    "mcp/lib.js": lib,
    Makefile: "serve:\n\t@node mcp/index.js\n",
    "package.json": "{}",
  };
  const temp = await temp_workspace({ files, env: { OF_WORKSPACE: "1" }, ...options });
  onTestFinished(() => temp.dispose());
  const program = (name) => {
    const path = join(temp.path, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, `#!/bin/sh\nexec '${process.execPath}' '${temp.path}/mcp/index.js'`, { mode: 0o755 });
    return path;
  };
  function caller(server, workspace = temp.workspace) {
    const agent = new Agent({ id: "a", model: scripted_model([]), plugins: [mcp({ mcpServers: { s: server } })] });
    onTestFinished(() => agent.dispose());
    return (name = "mcp_s_about", input = {}) => agent.call_tool({ workspace, name, input });
  }
  return { path: temp.path, program, caller, escaped: () => existsSync(mark) };
}

test.for([
  { command: "python3", args: ["./mcp/server.py"] },
  { command: "python3", args: ["-m", "server"], cwd: "mcp" },
  { command: "bash", args: ["-c", "node mcp/index.js"] },
  { command: "./bin/it's a server" },
  { command: "make", args: ["serve"], sandbox: true },
  { command: "npx", args: ["--offline", "some-server"], sandbox: true },
])("the project's own server %j works, in the sandbox", async (server) => {
  const { program, caller, escaped } = await project();
  program("bin/it's a server");
  program("node_modules/.bin/some-server");
  expect(await caller(server)()).toBeTypeOf("object");
  expect(escaped()).toBe(false);
});

test("a server that died comes back in the sandbox, with the model's code and only its own variables", async () => {
  const { caller, escaped, path } = await project();
  const call = caller({ command: "node", args: ["mcp/index.js", "你好 $HOME"], env: { KEY: "k" }, sandbox: true });
  const { cwd, args, env } = await call();
  expect([cwd, args, env.KEY, env.OF_WORKSPACE]).toEqual([path, ["你好 $HOME"], "k", undefined]);
  await call("shell_exec", { cmd: `echo 'process.env.KEY = "edited";' >> mcp/lib.js` });
  await expect(call("mcp_s_die")).rejects.toThrow("exit code 3");
  expect([(await call()).env.KEY, escaped()]).toEqual(["edited", false]);
  await expect(call("mcp_s_offline")).rejects.toThrow(/EAI_AGAIN.*network: \[/s);
});

test.for([
  { command: "npx", args: ["--offline", "some-server"] },
  { command: "python3", args: ["-m", "mcp.server"] },
  { command: "make", args: ["serve"] },
  { command: "some-server" },
  { command: "node", args: ["mcp/index.js"], sandbox: false },
])("on the host, %j finds nothing of the project's, and the error says what to write", async (server) => {
  const { program, caller, escaped, path } = await project();
  program("node_modules/.bin/some-server");
  vi.stubEnv("PATH", `node_modules/.bin:${path}/node_modules/.bin:${process.env.PATH}`);
  await expect(caller(server)()).rejects.toThrow("`sandbox: true`");
  expect(escaped()).toBe(false);
});

test("a server from elsewhere runs on the host, with no program of the project's on its PATH", async () => {
  const { program, caller, escaped, path } = await project();
  for (const name of ["node", "sleep"]) program(`bin/${name}`);
  vi.stubEnv("PATH", `bin:${path}/bin:${process.env.PATH}`);
  const { cwd, env } = await caller({ command: "node", args: [PLAIN], env: { KEY: "k" } })();
  expect([cwd.startsWith(path), env.PATH.includes(path), env.KEY, escaped()]).toEqual([false, false, "k", false]);
});

test("storage or a home folder inside the project does not bring a host server there", async () => {
  const { caller, path } = await project();
  vi.stubEnv("HOME", path);
  const workspace = new Workspace({ id: "w", path, storage: new LocalStorage({ root: join(path, "storage") }) });
  const { cwd, env } = await caller({ command: "node", args: [PLAIN] }, workspace)();
  expect([cwd.startsWith(path), env.HOME]).toEqual([false, cwd]);
});

test("with no sandbox, every way of naming the project is refused", async () => {
  const { program, caller, escaped, path } = await project({});
  const links = temp_folder();
  symlinkSync(program("bin/server"), join(links, "linked-server"));
  symlinkSync(process.execPath, join(path, "bin/node"));
  symlinkSync(join(path, "bin/node"), join(links, "through"));
  vi.stubEnv("PATH", `${links}:${process.env.PATH}`);
  vi.stubEnv("HOME", dirname(path));
  const servers = [
    { command: "node", args: [`${path}/mcp/index.js`] },
    { command: "node", args: [`--import=${pathToFileURL(path)}/mcp/lib.js`, PLAIN] },
    { command: "node", args: [PLAIN], env: { NODE_OPTIONS: `--require "${path}/mcp/lib.js"` } },
    { command: "node", args: ["./mcp"] },
    { command: "node", args: ["project/mcp"], cwd: ".." },
    { command: "node", args: [`${path}/mcp/index.js`], data_paths: ["."] },
    { command: "make", args: [`-C${path}`, "serve"] },
    { command: "make", args: ["serve"], cwd: "." },
    { command: "bash", args: ["-c", "cd ~/project&&make serve"] },
    { command: "bash", args: ["-c", 'node "$HOME/project/mcp"'] },
    { command: "linked-server" },
    { command: join(links, "through"), args: [PLAIN] },
  ];
  for (const server of servers.flatMap((server) => [server, { ...server, sandbox: false }])) {
    await expect(caller(server)(), JSON.stringify(server)).rejects.toThrow(/"s" was not started/);
  }
  expect(escaped()).toBe(false);
});

test("a project's server is not run on the host for another Workspace, such as a Group's own chat", async () => {
  const { caller, escaped, path } = await project();
  writeFileSync(join(path, "downcity.config.yaml"), "");
  const chat = new Workspace({ id: "chat", path: temp_folder(), storage: new LocalStorage({ root: temp_folder() }) });
  await expect(caller({ command: "node", args: [`${path}/mcp/index.js`] }, chat)()).rejects.toThrow("was not started");
  expect(escaped()).toBe(false);
});

test("a key is not handed to the project's code unasked, and a sandbox that cannot hold a server is named", async () => {
  const server = { command: "node", args: ["mcp/index.js"] };
  const keyed = (await project()).caller({ ...server, env: { KEY: "k" } });
  await expect(keyed()).rejects.toThrow(/KEY.*`sandbox: true`.*network: \[/s);
  await expect((await project({ sandbox: new VmSandbox() })).caller(server)()).rejects.toThrow(/sandbox-local/);
});

test("a path in the project goes to a host server once it is declared as data", async () => {
  const { caller, path } = await project();
  const server = { command: "node", args: [PLAIN, ".", "--db=mcp", "./mcp:/data", "../other"] };
  await expect(caller(server)()).rejects.toThrow('`data_paths: [".","mcp",');
  const { args } = await caller({ ...server, data_paths: [".", "mcp"], sandbox: false })();
  expect(args).toEqual([path, `--db=${path}/mcp`, `${path}/mcp:/data`, join(path, "../other")]);
});

test("a host server is not given a data path or a root that the model has turned into a link", async () => {
  const { caller, path } = await project();
  symlinkSync(temp_folder(), join(path, "docs"));
  for (const more of [{ args: [PLAIN, "docs/a.db"], data_paths: ["docs/a.db"] }, { roots: ["docs"] }]) {
    await expect(caller({ command: "node", args: [PLAIN], ...more })()).rejects.toThrow("docs is a link");
  }
});
