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
import { embed, import_by_path } from "./embed.ts";

type Ranges = Record<string, string>;

interface Manifest {
  name: string;
  version: string;
  private?: boolean;
  files: string[];
  workspaces?: string[];
  scripts?: object;
  dependencies?: Ranges;
  devDependencies?: object;
  peerDependencies?: Ranges;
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
/** These keep their imports as they are: an isolated plugin's libraries may reach each other by name only. */
const IMPORT_BY_NAME = ["downcity", "@downcity/sandbox-vm"];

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
/** The packages of ours that a package needs, directly or not. */
function needs_of(item: Package): Package[] {
  const found = new Set([item]);
  for (const { manifest } of found) {
    for (const name of Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies })) {
      found.add(packages.get(name) ?? item);
    }
  }
  return [...found].slice(1);
}

/** The libraries that the packages name in one field. */
function libraries_in(field: "dependencies" | "peerDependencies", items: Package[]): Ranges {
  const libraries: Ranges = {};
  for (const [name, range] of items.flatMap(({ manifest }) => Object.entries(manifest[field] ?? {}))) {
    if (packages.has(name)) continue;
    libraries[name] ??= range;
    if (libraries[name] !== range) throw new Error(`Our packages need ${name} in two ranges. Make them agree.`);
  }
  return libraries;
}

/** The manifest names none of our packages. It takes over the libraries of those that are `embedded`. */
function packed_manifest(item: Package, embedded: Package[] = []): Manifest {
  const { scripts: _scripts, devDependencies: _dev, ...manifest } = item.manifest;
  const all = [item, ...embedded];
  const dependencies = libraries_in("dependencies", all);
  const peerDependencies = libraries_in("peerDependencies", all);
  const peerDependenciesMeta: Record<string, object> = {};
  for (const [name, range] of Object.entries(peerDependencies)) {
    const meta = all.find((each) => each.manifest.peerDependenciesMeta?.[name])?.manifest.peerDependenciesMeta?.[name];
    if (meta) peerDependenciesMeta[name] = meta;
    // Yarn installs no peers, and the user has not chosen the package that asks for this one.
    else if (!manifest.peerDependencies?.[name]) {
      dependencies[name] = range;
      delete peerDependencies[name];
    }
  }
  return { ...manifest, dependencies, peerDependencies, peerDependenciesMeta };
}

/** Copies what a package ships, so that the checkout stays as it is. */
function stage(item: Package, staging: string): string {
  const embedded = needs_of(item);
  const { name, files } = item.manifest;
  if (!existsSync(join(item.folder, "dist"))) throw new Error(`${name} is not built. Run \`npm run pack\`.`);
  const folder = join(staging, item.tarball.replace(/\.tgz$/, ""));
  for (const file of globSync([...files, "README.md", "CHANGELOG.md"], { cwd: item.folder })) {
    cpSync(join(item.folder, file), join(folder, file), { recursive: true });
  }
  cpSync(join(ROOT, "LICENSE"), join(folder, "LICENSE"));
  write_manifest(folder, packed_manifest(item, embedded));
  for (const needed of embedded) {
    write_manifest(embed(needed.manifest.name, needed.folder, folder), packed_manifest(needed));
  }
  if (!IMPORT_BY_NAME.includes(name)) import_by_path(folder);
  return folder;
}

function write_manifest(folder: string, manifest: Manifest): void {
  // Node runs no TypeScript in node_modules, so the export condition for our source is of use in the checkout alone.
  const text = JSON.stringify(manifest, (key, value) => (key === SOURCE ? undefined : value), 2);
  writeFileSync(join(folder, "package.json"), `${text}\n`);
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

  // The generator hands each new project the tarballs that its template names.
  const folder = stage(generator, staging);
  const supplied = globSync("template-*", { cwd: folder }).flatMap((name) =>
    Object.keys(read_manifest(join(folder, name)).devDependencies ?? {}),
  );
  for (const { tarball } of others.filter(({ manifest }) => supplied.includes(manifest.name))) {
    cpSync(join(out, tarball), join(folder, "dist", "vendor", tarball));
  }
  // The generator restores these names. As they are, npm would take them for files of the generator's own.
  for (const file of globSync("template-*/{package.json,.gitignore}", { cwd: folder })) {
    renameSync(join(folder, file), join(folder, dirname(file), `_${basename(file)}`));
  }
  npm_pack([folder], out);
} finally {
  rmSync(staging, { recursive: true, force: true });
}
for (const { tarball } of packages.values()) console.log(join(out, tarball));
