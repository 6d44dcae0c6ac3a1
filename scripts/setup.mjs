import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

export const ROOT = dirname(dirname(fileURLToPath(import.meta.url)));
const NODE_MAJOR = 24;
const RUNTIME = join(ROOT, ".runtime");

/** Set-up speaks on stderr, so that stdout holds only what the command itself prints. */
const succeeds = (program, args, options) =>
  spawnSync(program, args, { stdio: ["ignore", 2, 2], ...options }).status === 0;
const major_of = (node) =>
  Number.parseInt(spawnSync(node, ["-p", "process.versions.node"], { encoding: "utf8" }).stdout, 10);

function npm(node, args, options) {
  const cli = process.env.npm_execpath;
  return cli ? succeeds(node, [cli, ...args], options) : succeeds("npm", args, options);
}

function fail(message) {
  console.error(message);
  process.exit(1);
}

const SOURCES = [
  {
    node: join(RUNTIME, "conda", "bin", "node"),
    install: () =>
      succeeds("micromamba", [
        "create",
        "-yq",
        "-p",
        join(RUNTIME, "conda"),
        "--override-channels",
        "-c",
        "conda-forge",
        `nodejs=${NODE_MAJOR}`,
      ]),
  },
  {
    node: join(RUNTIME, "node_modules", "node", "bin", process.platform === "win32" ? "node.exe" : "node"),
    install: () => {
      writeFileSync(join(RUNTIME, "package.json"), '{ "private": true }');
      // npm's `node` package only fetches this one, from an install script, and those are off here.
      const { platform, arch } = process;
      const system = platform === "win32" ? "win" : platform === "darwin" && arch === "arm64" ? "bin-darwin" : platform;
      const spec = `node@npm:node-${system}-${arch}@${NODE_MAJOR}`;
      return npm(process.execPath, ["install", "--prefix", RUNTIME, spec], { cwd: RUNTIME });
    },
  },
];

function find_node() {
  if (Number.parseInt(process.versions.node, 10) >= NODE_MAJOR) return process.execPath;
  const works = ({ node }) => major_of(node) >= NODE_MAJOR;
  let source = SOURCES.find(works);
  if (!source) {
    console.error(
      `Downcity needs Node ${NODE_MAJOR}, and this is ${process.versions.node}. Putting one in .runtime/ …`,
    );
    rmSync(RUNTIME, { recursive: true, force: true });
    mkdirSync(RUNTIME);
    source = SOURCES.find((candidate) => candidate.install() && works(candidate));
  }
  return source?.node ?? fail(`Node ${NODE_MAJOR} could not be fetched. Install it, put it on PATH, and try again.`);
}

/** A Node that is new enough, and an environment in which `node` is that one. */
export function with_current_node() {
  const node = find_node();
  return { node, env: { ...process.env, PATH: `${dirname(node)}${delimiter}${process.env.PATH}` } };
}

/** Installs exactly what the folder's lock file says, unless that was done already. */
export function install_dependencies(node, env, folder) {
  const stamp = join(folder, "node_modules", ".installed-lock");
  const hash = createHash("sha256")
    .update(readFileSync(join(folder, "package-lock.json")))
    .digest("hex");
  if (existsSync(stamp) && readFileSync(stamp, "utf8") === hash) return;
  console.error("Installing dependencies …");
  // The native modules ship prebuilt, so no package's install script has to run.
  const args = ["ci", "--prefix", folder, "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund"];
  if (!npm(node, args, { cwd: folder, env })) fail("The dependencies could not be installed. See npm's message above.");
  writeFileSync(stamp, hash);
}
