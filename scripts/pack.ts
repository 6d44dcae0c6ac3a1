// Writes a tarball of every built package to dist/packs/, or to the folder that is named.
import { execFileSync } from "node:child_process";
import {
  cpSync,
  existsSync,
  globSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";

interface Manifest {
  name: string;
  version: string;
  private?: boolean;
  files: string[];
  workspaces?: string[];
  scripts?: object;
  dependencies?: Record<string, string>;
  devDependencies?: object;
  peerDependencies?: Record<string, string>;
  peerDependenciesMeta?: Record<string, object>;
}

interface Package {
  folder: string;
  manifest: Manifest;
  tarball: string;
}

const ROOT = dirname(import.meta.dirname);
const SOURCE = "@downcity/source";
const GENERATOR = "create-downcity-plugin";

const read_manifest = (folder: string): Manifest => JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));

function find_packages(): Map<string, Package> {
  const patterns = read_manifest(ROOT).workspaces?.map((pattern) => `${pattern}/package.json`) ?? [];
  const found = new Map<string, Package>();
  for (const file of globSync(patterns, { cwd: ROOT }).sort()) {
    const folder = join(ROOT, dirname(file));
    const manifest = read_manifest(folder);
    const tarball = `${manifest.name.replace("@", "").replace("/", "-")}-${manifest.version}.tgz`;
    if (!manifest.private) found.set(manifest.name, { folder, manifest, tarball });
  }
  return found;
}

const packages = find_packages();
const needs_of = ({ manifest }: Package) =>
  Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies }).flatMap((name) => packages.get(name) ?? []);

/**
 * Our names on the public registry are somebody else's, and npm looks up even an optional peer. So each of our packages
 * is named by its tarball, which npm seeks beside the tarball that needs it.
 */
function packed_manifest(item: Package): Manifest {
  const { scripts: _scripts, devDependencies: _dev, ...manifest } = structuredClone(item.manifest);
  for (const { manifest: needed, tarball } of needs_of(item)) {
    manifest.dependencies = { ...manifest.dependencies, [needed.name]: `file:${tarball}` };
    delete manifest.peerDependencies?.[needed.name];
    delete manifest.peerDependenciesMeta?.[needed.name];
  }
  for (const key of ["peerDependencies", "peerDependenciesMeta"] as const) {
    if (Object.keys(manifest[key] ?? {}).length === 0) delete manifest[key];
  }
  return manifest;
}

/** Copies what a package ships, so that the checkout stays as it is. */
function stage(item: Package, staging: string): string {
  if (!existsSync(join(item.folder, "dist")))
    throw new Error(`${item.manifest.name} is not built. Run \`npm run pack\`.`);
  const folder = join(staging, item.tarball.replace(/\.tgz$/, ""));
  for (const name of globSync([...item.manifest.files, "README.md", "CHANGELOG.md"], { cwd: item.folder })) {
    cpSync(join(item.folder, name), join(folder, name), { recursive: true });
  }
  // Node runs no TypeScript in node_modules, so the export condition for our source is of use in the checkout alone.
  const manifest = JSON.stringify(packed_manifest(item), (key, value) => (key === SOURCE ? undefined : value), 2);
  cpSync(join(ROOT, "LICENSE"), join(folder, "LICENSE"));
  writeFileSync(join(folder, "package.json"), `${manifest}\n`);
  return folder;
}

function npm_pack(folders: string[], out: string): void {
  const cli = process.env.npm_execpath;
  const args = ["pack", "--loglevel=error", "--pack-destination", out, ...folders];
  execFileSync(cli ? process.execPath : "npm", cli ? [cli, ...args] : args, {
    cwd: out,
    stdio: ["ignore", "ignore", 2],
  });
}

const named = process.argv[2];
const out = named ? resolve(process.env.INIT_CWD ?? ".", named) : join(ROOT, "dist", "packs");
if (!named) rmSync(out, { recursive: true, force: true });
mkdirSync(out, { recursive: true });
const staging = mkdtempSync(join(tmpdir(), "downcity-pack-"));
try {
  const generator = packages.get(GENERATOR) as Package;
  const others = [...packages.values()].filter((item) => item !== generator);
  npm_pack(
    others.map((item) => stage(item, staging)),
    out,
  );

  // The generator hands each new project the command and all that it needs.
  const supplied = new Set([packages.get("downcity") as Package]);
  for (const item of supplied) for (const needed of needs_of(item)) supplied.add(needed);
  const folder = stage(generator, staging);
  for (const { tarball } of supplied) cpSync(join(out, tarball), join(folder, "dist", "vendor", tarball));
  // The generator restores these names. As they are, npm would take them for files of the generator's own.
  for (const file of globSync("template-*/{package.json,.gitignore}", { cwd: folder })) {
    renameSync(join(folder, file), join(folder, dirname(file), `_${basename(file)}`));
  }
  npm_pack([folder], out);
} finally {
  rmSync(staging, { recursive: true, force: true });
}
for (const { tarball } of packages.values()) console.log(join(out, tarball));
