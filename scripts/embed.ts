// Our names on the public registry are somebody else's, and the package managers agree on no other way for one tarball to
// name a second. So a tarball holds a copy of each package of ours that it needs, and depends on none.
import { cpSync, globSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, relative, sep } from "node:path";

/** Not the package's own node_modules, which package managers leave out or rearrange. */
const EMBEDDED = "dist/node_modules";
const CODE = "dist/**/*.{js,d.ts}";
/** A specifier of ours in an import or export, as the compiler and the bundler print one. */
const IMPORTED = /(?<=^(?:import|export|}).* from "|^import "|\bimport\(")@downcity\/[^"]+/gm;

/** Copies a package's build into another package, and returns the copy's folder. */
export function embed(name: string, built: string, outer: string): string {
  const folder = join(outer, EMBEDDED, name);
  cpSync(join(built, "dist"), join(folder, "dist"), { recursive: true, filter: (path) => !path.endsWith(".map") });
  edit(folder, (text) => text.replace(/\n\/\/# sourceMappingURL=.*\s*$/, "\n"));
  return folder;
}

/** Has every import of an embedded package give its path. Yarn's Plug'n'Play finds by name only what it installed. */
export function import_by_path(outer: string): void {
  const entries = new Map<string, string>();
  for (const copy of globSync(`${EMBEDDED}/@downcity/*`, { cwd: outer })) {
    const folder = join(outer, copy);
    const { name, exports } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
    for (const subpath of Object.keys(exports)) {
      entries.set(name + subpath.slice(1), join(folder, exports[subpath].default ?? exports[subpath]));
    }
  }
  edit(outer, (text, file) =>
    text.replace(IMPORTED, (specifier) => {
      const entry = entries.get(specifier);
      return entry ? `./${relative(dirname(file), entry).replaceAll(sep, "/")}` : specifier;
    }),
  );
}

function edit(folder: string, change: (text: string, file: string) => string): void {
  for (const name of globSync(CODE, { cwd: folder })) {
    const file = join(folder, name);
    writeFileSync(file, change(readFileSync(file, "utf8"), file));
  }
}
