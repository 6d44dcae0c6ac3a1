// Writes dist/bundles: each guest program as one script, and the licences of the packages inside them.
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { libraries_of, NOTICES, write_notices } from "../../../scripts/licenses.ts";
import { bundle_guest } from "../src/build/bundle.ts";

const out = join(import.meta.dirname, "../dist/bundles");
/** just-bash ships with these already inside its own bundle. */
const INSIDE_JUST_BASH =
  "re2js file-type strtok3 token-types @tokenizer/inflate @borewit/text-codec uint8array-extras ieee754 debug ms";

const libraries: string[] = [];
mkdirSync(out, { recursive: true });
for (const program of ["shell", "script", "plugin", "code"] as const) {
  const { code, inputs } = await bundle_guest(program);
  writeFileSync(join(out, `${program}.js`), `/* Holds third-party code: see ${NOTICES} */\n${code}`);
  for (const library of libraries_of(inputs).filter((folder) => existsSync(folder))) {
    libraries.push(library);
    if (library.endsWith("just-bash"))
      libraries.push(...INSIDE_JUST_BASH.split(" ").map((name) => join(library, "..", name)));
  }
}
write_notices(out, libraries, { "just-bash": ", changed as src/build/just-bash.patch describes" });
