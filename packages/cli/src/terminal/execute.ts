import { Console } from "node:console";
import { DowncityError, is_downcity_error, message_of } from "@downcity/workspace/protocol";
import { keep_compiled_code } from "../host/compile-cache.ts";
import { note, print_json, style } from "./output.ts";
import { plain } from "./text.ts";
import { frames_of, run_and_log_uncaught } from "./uncaught.ts";

/** Runs one command to the end of the process. */
export async function execute(run: () => Promise<number | void>, { json }: { json?: boolean }): Promise<void> {
  keep_compiled_code();
  // A plugin's console.log must not get into a result, or into a protocol on stdout.
  Object.assign(console, new Console(process.stderr));
  for (const stream of [process.stdout, process.stderr]) {
    stream.on("error", (error: NodeJS.ErrnoException) => {
      if (!is_reader_closed(error)) process.exitCode = 1;
    });
  }
  process.stdout.once("error", (error) => {
    if (is_reader_closed(error)) return;
    const message = `The output is incomplete, as it could not be written: ${error.message}.`;
    note(describe_error(new DowncityError("OUTPUT_FAILED", message)));
  });
  try {
    const code = await run_and_log_uncaught(run);
    process.exitCode ||= code ?? 0;
  } catch (error) {
    process.exitCode ||= 1;
    note(describe_error(error) + where_thrown(error));
    if (json) print_json({ success: false, error: error_info(error) });
  }
  // A timer or socket that a plugin left open must not keep a finished command alive.
  await Promise.all([process.stdout, process.stderr].map((stream) => new Promise((done) => stream.write("", done))));
  setTimeout(() => process.exit(), 1000).unref();
}

/** Whether the reader closed the stream, as `head` or a closed terminal does. That is no failure of the command. */
function is_reader_closed({ code }: NodeJS.ErrnoException): boolean {
  return code === "EPIPE" || code === "EIO";
}

export function error_info(error: unknown): { code: string; message: string } {
  const code = is_downcity_error(error) || is_error_info(error) ? error.code : "UNEXPECTED_ERROR";
  return { code, message: message_of(error) };
}

export function describe_error(error: unknown): string {
  const { code, message } = error_info(error);
  return `${style("red", "Error:")} ${plain(message)} ${style("dim", `(${plain(code)})`)}`;
}

/** For a plugin's author. Only the first frame is taken from the stack, whose message has not been redacted. */
function where_thrown(error: unknown): string {
  if (!is_downcity_error(error) || !/^(TOOL|PLUGIN)_FAILED$/.test(error.code) || !(error.cause instanceof Error))
    return "";
  const [frame] = frames_of(error.cause);
  return frame ? `\n${style("dim", plain(frame))}` : "";
}

/** An error as an event or a stored result carries it. */
function is_error_info(error: unknown): error is { code: string } {
  return !(error instanceof Error) && typeof (error as { code?: unknown } | undefined)?.code === "string";
}
