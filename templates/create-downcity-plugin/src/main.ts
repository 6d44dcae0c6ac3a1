import { Command, Option } from "commander";
import { generate, TEMPLATES, type Template } from "./generate.ts";

interface Flags {
  template?: Template;
  yes?: boolean;
}

/** Runs the `create-downcity-plugin` command, and sets the process's exit code. */
export async function main(args: readonly string[]): Promise<void> {
  const program = new Command("create-downcity-plugin")
    .description("Generates a Downcity plugin or sandbox adapter that is ready to test and pack.")
    .argument("[folder]", "a new or empty folder, which also names the package")
    .addOption(
      new Option("-t, --template <name>", "what to generate (default: plugin)").choices(Object.keys(TEMPLATES)),
    )
    .option("-y, --yes", "ask nothing")
    .parse(args, { from: "user" });
  try {
    await create(program.args[0], program.opts());
  } catch (error) {
    console.error(`Error: ${(error as Error).message}`);
    process.exitCode = 1;
  }
}

async function create(given: string | undefined, flags: Flags): Promise<void> {
  const can_ask = !flags.yes && process.stdin.isTTY && process.stdout.isTTY;
  const { folder, template = "plugin" } = can_ask
    ? await (await import("./questions.ts")).ask(given, flags.template)
    : { folder: given, template: flags.template };
  if (!folder) throw new Error("Name the folder to create, as in: create-downcity-plugin my-plugin");
  const name = generate(folder, template);
  const word = /^[\w./\\:-]+$/.test(folder) ? folder : `'${folder.replaceAll("'", "'\\''")}'`;
  console.log(`Created the ${template} ${name}. Next:\n\n  cd ${word}\n  npm install\n  npm test\n`);
  console.log("Its README.md shows how to try it in a host, and how to ship it.");
}
