import { resolve } from "node:path";
import { load_unbundled } from "../checks/unbundled.ts";
import { file_error } from "../files/errors.ts";
import { canonical, peek } from "../files/paths.ts";
import { read_settings } from "../files/text.ts";
import { DowncityError } from "../protocol/errors.ts";

const ENV_FILE = /^\.env([._-]|rc$|$)|\.env$|^\.dev\.vars(\.|$)/i;
const TEMPLATE = /example|sample|template|\.dist$/i;

/** Whether people keep variables in a file of this name. A template is there to be read, and holds stand-ins. */
export function is_env_file(name: string): boolean {
  return ENV_FILE.test(name) && !TEMPLATE.test(name);
}

const DOTENV = { specifier: "dotenv", owner: "@downcity/workspace", purpose: "Reading a .env file" };
let dotenv: typeof import("dotenv") | undefined;

export function parse_env(text: string): Record<string, string> {
  dotenv ??= load_unbundled<NonNullable<typeof dotenv>>(DOTENV, import.meta.url);
  // The default parser takes quadratic time on a run of blank lines.
  return dotenv.parse(text, { fast: true });
}

/** The variables in a `.env` file. There are none if it is missing, or is a folder as Python's often is. */
export function read_env_file(path: string): Record<string, string> {
  const real = canonical(resolve(path));
  if (!peek(real)?.isFile()) return {};
  let text: string;
  try {
    text = read_settings(real);
  } catch (error) {
    throw file_error(error, path);
  }
  const variables = parse_env(text);
  const damaged = Object.keys(variables).find((name) => variables[name]?.includes("\uFFFD"));
  if (damaged || text.includes("\0")) {
    const where = damaged ? `The value of ${damaged} in ${path}` : path;
    throw new DowncityError("INVALID_ENV_FILE", `${where} is not UTF-8 text. Save the file as UTF-8.`);
  }
  return variables;
}
