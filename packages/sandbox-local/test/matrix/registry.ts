// One dependency, `answer`, in each package manager's format.
import { execFileSync } from "node:child_process";
import { hash } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { temp_folder } from "../../../../test/support/index.ts";
import { REGISTRY } from "./projects.ts";

const ZIP = `import sys, zipfile
with zipfile.ZipFile("archive", "w") as archive: [archive.write(name) for name in sys.argv[1:]]`;

function archive(files, ...command) {
  const folder = temp_folder(files);
  execFileSync(command[0], [...command.slice(1), ...Object.keys(files)], { cwd: folder });
  return readFileSync(join(folder, "archive"));
}
const tar = (files) => archive(files, "tar", "czf", "archive");
const zip = (files) => archive(files, "python3", "-c", ZIP);

function npm_package(name) {
  const manifest = { name, version: "1.0.0" };
  const bytes = tar({ "package/package.json": JSON.stringify(manifest), "package/index.js": "module.exports = 42;" });
  const dist = { tarball: `${REGISTRY}/npm/${name}.tgz`, integrity: `sha512-${hash("sha512", bytes, "base64")}` };
  const time = { "1.0.0": "2020-01-01T00:00:00Z" };
  const index = { name, "dist-tags": { latest: "1.0.0" }, versions: { "1.0.0": { ...manifest, dist } }, time };
  return { [`/npm/${name}`]: JSON.stringify(index), [`/npm/${name}.tgz`]: bytes };
}

function python_package() {
  const wheel = "answer-1.0-py3-none-any.whl";
  return {
    "/pypi/answer/": `<!DOCTYPE html><a href="/pypi/${wheel}">${wheel}</a>`,
    [`/pypi/${wheel}`]: zip({
      "answer.py": "VALUE = 42\n",
      "answer-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: answer\nVersion: 1.0\n",
      "answer-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
      "answer-1.0.dist-info/RECORD": "answer.py,,\n",
    }),
  };
}

function crate() {
  const bytes = tar({
    "answer-1.0.0/Cargo.toml": '[package]\nname = "answer"\nversion = "1.0.0"\n',
    "answer-1.0.0/src/lib.rs": "pub const VALUE: u32 = 42;\n",
  });
  const entry = { name: "answer", vers: "1.0.0", deps: [], features: {}, cksum: hash("sha256", bytes), yanked: false };
  return {
    "/crates/config.json": JSON.stringify({ dl: `${REGISTRY}/crates/files` }),
    "/crates/an/sw/answer": JSON.stringify(entry),
    "/crates/files/answer/1.0.0/download": bytes,
  };
}

function go_module() {
  const [at, manifest] = ["/go/example.com/answer/@v/v1.0.0", "module example.com/answer\n"];
  return {
    [`${at}.info`]: '{"Version":"v1.0.0"}',
    [`${at}.mod`]: manifest,
    [`${at}.zip`]: zip({
      "example.com/answer@v1.0.0/go.mod": manifest,
      "example.com/answer@v1.0.0/answer.go": "package answer\nconst Value = 42\n",
    }),
  };
}

/** Serves on loopback as the host's own proxy, so that the registry has a name that is not this machine's. */
export async function start_registry() {
  const npm = ["answer", "second", "third"].map(npm_package);
  const files = Object.assign({}, ...npm, python_package(), crate(), go_module());
  const server = createServer((request, response) => {
    const path = new URL(request.url, REGISTRY).pathname;
    const type = path.endsWith("/") ? "text/html" : "application/json";
    response.writeHead(files[path] ? 200 : 404, { "content-type": type }).end(files[path]);
  });
  server.on("connect", (_, socket) => {
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    server.emit("connection", socket);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}
