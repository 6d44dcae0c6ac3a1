import { DowncityError } from "../protocol/errors.ts";

/** What an xterm sends for each. */
const KEYS = new Map([
  ["enter", "\r"],
  ["tab", "\t"],
  ["space", " "],
  ["escape", "\x1b"],
  ["backspace", "\x7f"],
  ["up", "\x1b[A"],
  ["down", "\x1b[B"],
  ["right", "\x1b[C"],
  ["left", "\x1b[D"],
  ["home", "\x1b[H"],
  ["end", "\x1b[F"],
  ["delete", "\x1b[3~"],
  ["pageup", "\x1b[5~"],
  ["pagedown", "\x1b[6~"],
]);

/** The input that a key such as `Enter`, `Ctrl-C` or `q` makes. */
export function key_input(key: string): string {
  const controlled = /^(?:ctrl[-+]|c-|\^)([@-_a-z])$/i.exec(key)?.[1];
  if (controlled) return String.fromCharCode(controlled.charCodeAt(0) & 0x1f);
  const input = KEYS.get(key.toLowerCase()) ?? ([...key].length === 1 ? key : undefined);
  if (input !== undefined) return input;
  const known = `Ctrl-C and the like, one character, ${[...KEYS.keys()].join(", ")}`;
  throw new DowncityError("INVALID_TOOL_INPUT", `There is no key "${key}". The keys are ${known}. Text goes in input.`);
}
