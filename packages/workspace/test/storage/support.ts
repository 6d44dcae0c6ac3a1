import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { onTestFinished } from "vitest";

/**
 * Runs a module in a Node process that is killed when the test ends. There, `say(value)` sends JSON to `next()`, and
 * `await told()` waits for `tell()`. `launcher` is a command that ends by running its arguments.
 */
export function run_node(source, launcher = []) {
  const prelude = `
    const say = (value) => void process.stdout.write(JSON.stringify(value ?? null) + "\\n");
    const told = () => new Promise((resolve) => process.stdin.once("data", resolve));
    const code_of = async (work) => { try { await work(); } catch (error) { return error.code; } };`;
  const [command, ...args] = [...launcher, process.execPath, "--input-type=module", "-e", prelude + source];
  const child = spawn(command, args, { cwd: import.meta.dirname, stdio: ["pipe", "pipe", "inherit"] });
  const exited = once(child, "exit").then(([code]) => code);
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const kill = () => {
    child.kill("SIGKILL");
    return exited;
  };
  onTestFinished(kill);
  return {
    child,
    exited,
    kill,
    tell: () => child.stdin.write("\n"),
    next: async () => {
      const { value, done } = await lines.next();
      if (done) throw new Error("The process ended without saying more.");
      return JSON.parse(value);
    },
    rest: async () => (await Array.fromAsync(lines)).map((line) => JSON.parse(line)),
  };
}
