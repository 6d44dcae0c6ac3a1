import { Command, Option } from "commander";
import { generate, TEMPLATES, type Template } from "./generate.ts";
import { MANAGERS, type ManagerName, running_manager } from "./managers.ts";

interface Flags {
  template?: Template;
  packageManager: ManagerName;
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
    .addOption(
      new Option("-p, --package-manager <name>", "what the project is for")
        .choices(Object.keys(MANAGERS))
        .default(running_manager(), "the one that runs this"),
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
  const manager = MANAGERS[flags.packageManager];
  const name = generate(folder, template, manager);
  const word = /^[\w./\\:-]+$/.test(folder) ? folder : `'${folder.replaceAll("'", "'\\''")}'`;
  console.log(`Created the ${template} ${name}. Next:\n\n  cd ${word}\n  ${manager.install}\n  ${manager.test}\n`);
  console.log("Its README.md shows how to try it in a host, and how to ship it.");
}
