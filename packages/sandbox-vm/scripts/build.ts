// Writes dist/bundles: each guest program as one script, and the licences of the packages inside them.
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { bundle_guest } from "../src/build/bundle.ts";

const out = join(import.meta.dirname, "../dist/bundles");
const NOTICES = "THIRD-PARTY-LICENSES.txt";
/** just-bash ships with these already inside its own bundle. */
const INSIDE_JUST_BASH =
  "re2js file-type strtok3 token-types @tokenizer/inflate @borewit/text-codec uint8array-extras ieee754 debug ms";

const folders = new Set<string>();
mkdirSync(out, { recursive: true });
for (const program of ["shell", "script", "plugin"] as const) {
  const { code, inputs } = await bundle_guest(program);
  writeFileSync(join(out, `${program}.js`), `/* Holds third-party code: see ${NOTICES} */\n${code}`);
  for (const input of inputs) {
    const folder = /^.*node_modules[\\/](@[^\\/]+[\\/])?[^\\/]+/.exec(input)?.[0];
    if (folder && existsSync(folder)) folders.add(folder);
    if (folder?.endsWith("just-bash"))
      for (const name of INSIDE_JUST_BASH.split(" ")) folders.add(join(folder, "..", name));
  }
}

const notices = [...folders].sort().map((folder) => {
  const { name, version, license } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
  const texts = readdirSync(folder)
    .filter((file) => /^(licen[cs]e|notice|copying)/i.test(file))
    .map((file) => readFileSync(join(folder, file), "utf8").trim());
  const changed = name === "just-bash" ? ", changed as src/build/just-bash-fixes.ts describes" : "";
  return [`${name} ${version} (${license})${changed}`, ...texts].join("\n\n");
});
writeFileSync(join(out, NOTICES), `${notices.join(`\n\n${"-".repeat(80)}\n\n`)}\n`);
