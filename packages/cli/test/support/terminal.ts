import { execFileSync, spawnSync } from "node:child_process";
import { join } from "node:path";
import { expect, onTestFinished, vi } from "vitest";
import { missing_programs, temp_folder } from "../../../../test/support/index.ts";
import { BIN, PATIENT } from "./index.ts";

/** The command in a real terminal, on a tmux server of the test's own. */
export function terminal(context, shop, ...args) {
  const missing = missing_programs("tmux");
  if (missing) context.skip(missing);
  const server = ["-u", "-f", "/dev/null", "-S", join(temp_folder(), "tmux")];
  const tmux = (...words) => execFileSync("tmux", [...server, ...words], { encoding: "utf8", env: shop.env });
  const script = [
    'echo "earlier output"; "$@"; echo "exited with $?"; read done',
    "sh",
    process.execPath,
    BIN,
    ...args,
  ];
  const place = ["-x", "100", "-y", "30", "-c", shop.path];
  const shell = tmux("new-session", "-dP", "-F", "#{pane_pid}", ...place, "sh", "-c", ...script).trim();
  onTestFinished(async () => {
    spawnSync("tmux", [...server, "kill-server"]);
    // A command that is hung up on still writes to its folders, which are about to be removed.
    const running = () => spawnSync("pgrep", ["--session", shell, "--runstates", "R,S,D"], { encoding: "utf8" }).stdout;
    await vi.waitFor(() => expect(running()).toBe(""), PATIENT);
  });
  const screen = () => tmux("capture-pane", "-p", "-J", "-S", "-");
  return {
    screen,
    shows: (text) => expect.poll(screen, PATIENT)[typeof text === "string" ? "toContain" : "toMatch"](text),
    hides: (text) => expect.poll(screen, PATIENT).not.toContain(text),
    count: (text) => screen().split(text).length - 1,
    /** With the colours as escape sequences. */
    styled: () => tmux("capture-pane", "-p", "-e", "-S", "-"),
    /** What tmux knows of the terminal, such as `#{cursor_x}`. */
    state: (format) => tmux("display-message", "-p", format).trim(),
    resize: (columns, rows) => tmux("resize-window", "-x", String(columns), "-y", String(rows)),
    press: (...keys) => tmux("send-keys", ...keys),
    write: (text) => tmux("send-keys", "-l", text),
    type: (text) => tmux("send-keys", "-l", text, ";", "send-keys", "Enter"),
    paste: (text) => tmux("set-buffer", text, ";", "paste-buffer", "-p"),
  };
}
