// npm runs this to install the repository from a git URL. It must get as far as its message on an old Node.
import { execFileSync } from "node:child_process";
import { ROOT } from "./setup.mjs";

// The native modules are installed for the Node that runs npm, so fetching a newer one for the build would not help.
if (Number.parseInt(process.versions.node, 10) < 24) {
  console.error(`Downcity needs Node 24 or newer, and this is Node ${process.versions.node}.`);
  process.exit(1);
}
execFileSync(process.execPath, ["scripts/build.ts", "--if-stale"], { cwd: ROOT, stdio: "inherit" });
