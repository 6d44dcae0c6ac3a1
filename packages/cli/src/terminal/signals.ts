import { constants } from "node:os";
import { DowncityError } from "@downcity/workspace/protocol";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/**
 * Calls the handler on Ctrl-C or a request to end, with the exit code that shells expect for it. A second signal exits
 * at once. Returns the function that stops listening.
 */
export function on_interrupt(handler: (exit_code: number) => void): () => void {
  let interrupted = false;
  const listener = (signal: (typeof SIGNALS)[number]) => {
    const exit_code = 128 + constants.signals[signal];
    if (interrupted) process.exit(exit_code);
    interrupted = true;
    handler(exit_code);
  };
  for (const signal of SIGNALS) process.on(signal, listener);
  return () => {
    for (const signal of SIGNALS) process.off(signal, listener);
  };
}

const stopping = new AbortController();

/** Stops the command's work as an interrupt would, but as a failure. */
export function stop_command(reason: DowncityError): void {
  process.exitCode = 1;
  stopping.abort(reason);
}

/** Aborts on `stop_command`, or on an interrupt, which becomes the process's exit code. */
export function interrupt_signal(): AbortSignal {
  on_interrupt((exit_code) => {
    process.exitCode = exit_code;
    stopping.abort(new DowncityError("CALL_CANCELLED", "Interrupted. Part of the work may have been done."));
  });
  return stopping.signal;
}
