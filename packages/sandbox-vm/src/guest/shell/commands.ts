import { type Command, defineCommand } from "just-bash/browser";
import type { Peer } from "../../wire/peer.ts";
import type { ScriptRequest } from "../../wire/shell.ts";
import { from_latin1 } from "../platform/text.ts";
import { escape_byte, to_bytes, to_text } from "./raw-bytes.ts";

export interface Output {
  stdout: string;
  stderr: string;
}

const YES_LENGTH = 1024 * 1024;
let last_script = 0;

export function js_command(host: Peer, on_output: (output: Output) => void): Command {
  return defineCommand("js", async (args, { cwd, exportedEnv, stdin, signal }) => {
    const id = ++last_script;
    const request: ScriptRequest = { args, cwd, env: exportedEnv ?? {} };
    const stop = () => host.notify("stop_script", { id });
    signal?.addEventListener("abort", stop);
    const bytes = from_latin1(stdin as unknown as string);
    const { exit_code, stdout, stderr } = await host
      .call<Output & { exit_code: number }>("run_script", { id, ...request }, bytes)
      .finally(() => signal?.removeEventListener("abort", stop));
    const text = (latin1: string) => to_text(from_latin1(latin1));
    const output = { stdout: text(stdout), stderr: text(stderr) };
    on_output(output);
    return { ...output, exitCode: exit_code, stdoutKind: "text" };
  });
}

/** Makes an escape above 127, such as `\xff`, one byte. just-bash would make it a character, and so two bytes. */
function with_byte_escapes(name: string, octal: string, escaped: (args: string[]) => (at: number) => boolean): Command {
  const escapes = new RegExp(`\\\\(?:\\\\|x([89a-fA-F][0-9a-fA-F])|${octal})`, "g");
  const substitute = (arg: string) =>
    arg.replace(escapes, (all, hex, digits) =>
      hex || digits ? escape_byte(Number.parseInt(hex ?? digits, hex ? 16 : 8)) : all,
    );
  return defineCommand(name, async (args, { origCommand }) => {
    const applies = escaped(args);
    const changed = args.map((arg, at) => (applies(at) ? substitute(arg) : arg));
    const result = await (origCommand as NonNullable<typeof origCommand>)(changed);
    if (changed.every((arg, at) => arg === args[at])) return result;
    return { ...result, stdout: to_text(to_bytes(result.stdout)), stdoutKind: "text" };
  });
}

export const TEXT_COMMANDS = [
  // The next stage of a pipeline starts only when this one has ended.
  defineCommand("yes", async (args) => {
    const line = `${args.join(" ") || "y"}\n`;
    return { stdout: line.repeat(Math.ceil(YES_LENGTH / line.length)), stderr: "", exitCode: 0 };
  }),
  with_byte_escapes("printf", "([23][0-7]{2})", (args) => {
    const format = args[0] === "-v" ? 2 : Number(args[0] === "--");
    return (at) => at === format;
  }),
  with_byte_escapes("echo", "0([23][0-7]{2})", (args) => () => /^-n*e[ne]*$/.test(args[0] ?? "")),
];
