import { closeSync, constants, openSync } from "node:fs";
import type { Socket } from "node:net";
import { unless_failed } from "@downcity/workspace/checks";

/** Linux's flag for a descriptor that names a file and is neither its reader nor its writer. Node has no constant. */
const O_PATH = 0o10000000;
const REPEAT_MS = 25;

/**
 * On Linux, a program that opens /dev/stdin opens the named pipe anew, and waits there for a writer. So once the input
 * has ended, this keeps opening and closing a writer, which gives such a program end-of-file. Returns the function
 * that stops it.
 */
export function repeat_eof(input: Socket, stdin: number): () => void {
  if (process.platform !== "linux") return () => {};
  let stop: (() => void) | undefined;
  input.prependOnceListener("finish", () => {
    // Opening fails if the pipe has no reader left, or this process has no descriptor to spare.
    unless_failed(() => {
      const pipe = openSync(`/proc/self/fd/${stdin}`, O_PATH);
      const open_and_close = () =>
        closeSync(openSync(`/proc/self/fd/${pipe}`, constants.O_WRONLY | constants.O_NONBLOCK));
      const timer = setInterval(unless_failed, REPEAT_MS, open_and_close).unref();
      stop = () => {
        stop = undefined;
        clearInterval(timer);
        closeSync(pipe);
      };
    });
  });
  return () => stop?.();
}
