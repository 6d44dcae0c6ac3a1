import path from "path-browserify";
import { list_folder, type_at } from "./fs.ts";
import { read_stdin } from "./host.ts";
import { evaluate, require_from, run_entry } from "./loader.ts";
import { console, process } from "./process.ts";
import { run_test_file } from "./test.ts";

const USAGE = `Usage: js FILE [ARGS]      run JavaScript or TypeScript
       js -e CODE [ARGS]   run code; with -p, print its value
       js [- ARGS]         run the code on stdin
       js --test [PATHS]   run node:test files`;
const BAD_USAGE = 9;
/** The files that `node --test` finds. */
const TEST_FILE = /(^|\/)(test\/.*|test|test-[^/]*|[^/]*[-_.]test)\.[cm]?[jt]s$/;

/** Does what the arguments of `js` say. */
export async function run_command([first = "-", ...rest]: string[]): Promise<void> {
  if (first === "-h" || first === "--help") return console.log(USAGE);
  if (first === "--test") return run_tests(rest);
  if (first.startsWith("--input-type=")) return run_command(rest);
  if (first === "-") {
    process.argv.push("-", ...rest);
    return run_entry(path.resolve("[stdin]"), new TextDecoder().decode(read_stdin()));
  }
  if (!first.startsWith("-")) {
    process.argv.push(path.resolve(first), ...rest);
    return run_entry(path.resolve(first));
  }
  const [code, ...args] = rest;
  if (!/^(-e|-p|--eval|--print)$/.test(first) || code === undefined) {
    console.error("%s", `js: cannot use ${first} like this.\n${USAGE}`);
    return process.exit(BAD_USAGE);
  }
  process.argv.push(...(args[0] === "--" ? args.slice(1) : args));
  const file = path.resolve("[eval]");
  if (first === "-e" || first === "--eval") return run_entry(file, code);
  Object.assign(globalThis, { require: require_from(file) });
  console.log(evaluate(code));
}

async function run_tests(paths: string[]): Promise<void> {
  const files = (paths.length > 0 ? paths : ["."]).flatMap((at) =>
    type_at(at) === "directory" ? [...find_tests(at)] : at,
  );
  if (files.length === 0) {
    console.error("js: no test files were found. Name them, as in: js --test test/cart.test.js");
    process.exitCode = 1;
  }
  for (const file of files) await run_test_file(file, () => run_entry(path.resolve(file)));
}

function* find_tests(folder: string): Generator<string> {
  for (const entry of list_folder(folder, { withFileTypes: true })) {
    if (typeof entry === "string" || entry.name === "node_modules" || entry.name.startsWith(".")) continue;
    const at = path.join(folder, entry.name);
    if (entry.isDirectory()) yield* find_tests(at);
    else if (TEST_FILE.test(at)) yield at;
  }
}
