// What `npm start` runs: the demo, or with `serve` the demo project's console, or with other arguments the CLI.
import { spawnSync } from "node:child_process";
import { cpSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { main } from "downcity";

const BIN = join(import.meta.dirname, "../packages/cli/bin/downcity.cjs");
const args = process.argv.slice(2);

if (args.length === 0) {
  console.log(
    "A demo on a copy of examples/shop. The model is a script; the config, tools, sandbox and storage are real.",
  );
  enter_copy();
  show("run", "The cart test fails. Fix it.");
  show("exec", "sh test.sh");
  show("call", "notes_list");
  show("sessions");
  console.log("\nNext, `npm start -- serve` shows this project in the browser, also with no API key.");
  console.log("For a project of your own, go to its folder and run `npm start --prefix <this checkout> -- chat`.");
} else if (args[0] === "serve") {
  console.error("Serving a copy of examples/shop with scripted models. It is thrown away when you stop.");
  console.error('Ask the fixer, or the Group Delivery, to "Please fix the failing test" or to "Add a drink".');
  enter_copy();
  await main(args);
} else {
  // npm runs scripts in the package's folder, and notes where the command was typed.
  process.chdir(process.env.INIT_CWD ?? ".");
  await main(args);
}

/** The copy has a storage folder of its own, so the checkout and ~/.downcity stay as they were. */
function enter_copy(): void {
  const scratch = mkdtempSync(join(tmpdir(), "downcity-example-"));
  process.on("exit", () => {
    process.chdir(tmpdir());
    rmSync(scratch, { recursive: true, force: true });
  });
  // Ctrl-C is for the command that is running. Dying of it here would leave the copy behind.
  if (args.length === 0) process.on("SIGINT", () => {});
  cpSync(join(import.meta.dirname, "shop"), join(scratch, "shop"), { recursive: true });
  process.env.DOWNCITY_HOME = join(scratch, "home");
  process.chdir(join(scratch, "shop"));
  downcity(["trust", "--json"], "ignore");
}

function show(...words: string[]): void {
  console.log(`\n$ downcity ${words.map((word) => (word.includes(" ") ? `"${word}"` : word)).join(" ")}`);
  downcity(words, "inherit");
}

function downcity(words: string[], stdout: "ignore" | "inherit"): void {
  const { status } = spawnSync(process.execPath, [...process.execArgv, BIN, ...words], {
    stdio: ["ignore", stdout, "inherit"],
  });
  if (status !== 0) process.exit(status ?? 1);
}
