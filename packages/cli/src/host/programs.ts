import { execFile } from "node:child_process";
import { delimiter, isAbsolute } from "node:path";
import { is_within } from "@downcity/workspace";
import { DowncityError } from "@downcity/workspace/protocol";

interface ProgramOptions {
  cwd: string;
  /** An agent can write this folder, so no program is taken from it, even if `npm run` has put it on PATH. */
  project: string | undefined;
  env?: Record<string, string>;
  /** The code of the error, and how its message begins. */
  failure: [code: string, text: string];
}

/** Runs one of the user's own programs on this machine, and returns what it prints. */
export function run_program(name: string, args: string[], { cwd, project, env, failure }: ProgramOptions) {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const PATH = folders.filter((it) => isAbsolute(it) && !(project && is_within(project, it))).join(delimiter);
  const options = { cwd, env: { ...process.env, ...env, PATH }, maxBuffer: 64_000_000 };
  return new Promise<string>((resolve, reject) => {
    execFile(name, args, options, (cause, stdout, stderr) => {
      if (!cause) return resolve(stdout);
      const detail = cause.code === "ENOENT" ? `It needs ${name}, which is not on PATH.` : stderr.trim().slice(-2000);
      reject(new DowncityError(failure[0], `${failure[1]} ${detail}`, { cause }));
    });
  });
}
