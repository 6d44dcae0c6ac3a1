import { readFile } from "node:fs/promises";
import type { Plugin } from "esbuild";

/** Each must match in just the expected places of the pinned just-bash, or the build fails. */
const FIXES = [
  {
    fault: "a redirect that cannot be opened ends the whole script and loses its output",
    find: /catch\((\w+)\)\{if\(!\w+\)throw \1;(return\{error:\w+\("",`bash: \$\{\w+\}: )cannot open redirect target/g,
    // biome-ignore lint/suspicious/noTemplateCurlyInString: it goes into a template in the bundle.
    put: "catch($1){$2${$1.message}",
  },
  {
    fault: "a script that is aborted loses its output",
    find: /throw (\w+) instanceof \w+&&\1\.prependOutput(\(\w+\.stdout,\w+\.stderr\),\1\}return\{\.\.\.)/g,
    put: "throw $1?.prependOutput?.$2",
  },
  {
    fault: "piped bytes that are not UTF-8 are taken for Latin-1, and so change",
    find: /(try\{return \w+\.decode\((\w+)\)\}catch\{return )\w+(\}\}function \w+\(\w+,\w+=\w+\))/g,
    put: "$1new TextDecoder().decode($2)$3",
  },
  {
    fault: "a missing command is blamed on a browser",
    find: /command not available in browser environments\.[^\n]*/g,
    put: "command not found",
  },
  {
    fault: "read takes each byte of a line for a character",
    find: /&&\((\w+)=\1\.slice\(0,-1\)\);(let \w+=(\w+)=>\w+\?\3:\3\.replace\()/g,
    put: "&&($1=$1.slice(0,-1));$1=piped_text($1);$2",
  },
  {
    fault: "mapfile takes each byte of a line for a character",
    find: /(mapfile: string length limit exceeded[^"]*"string_length"\);\w+\.push\()(\w+)\)/g,
    put: "$1piped_text($2))",
  },
  {
    fault: "a PATH without /usr/bin hides every command, echo included",
    find: /if\(!await \w+\.fs\.exists\("\/usr\/bin"\)\)/g,
    put: "",
  },
  {
    fault: "descriptors above 2 hold text, where their readers expect bytes",
    find: /((?:\(\w+,\w+,|\{entry:)\{kind:"input",content:)(\w+|`[^`]*`)\}/g,
    put: "$1piped_bytes($2)}",
    places: 4,
  },
];

/** Corrects what just-bash's options do not reach. */
export const just_bash_fixes: Plugin = {
  name: "just-bash-fixes",
  setup(build) {
    build.onLoad({ filter: /just-bash[\\/]dist[\\/]bundle[\\/]browser\.js$/ }, async ({ path }) => {
      let contents = await readFile(path, "utf8");
      for (const { fault, find, put, places = 1 } of FIXES) {
        if (contents.match(find)?.length !== places)
          throw new Error(`just-bash has changed. Check whether still ${fault}.`);
        contents = contents.replace(find, put);
      }
      return { contents };
    });
  },
};
