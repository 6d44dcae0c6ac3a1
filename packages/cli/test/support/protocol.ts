import { readdirSync, readFileSync } from "node:fs";

/** A command that runs until it is ended, and whether any process of it is left on this machine. */
export function long_command() {
  const seconds = `600.${Math.floor(Math.random() * 1e9)}`;
  const command_line = (pid) => {
    try {
      return readFileSync(`/proc/${pid}/cmdline`, "utf8");
    } catch {
      return "";
    }
  };
  const is_running = () => readdirSync("/proc").some((pid) => command_line(pid) === `sleep\0${seconds}\0`);
  return { cmd: `echo started; sleep ${seconds}`, is_running };
}

/** Writes to stdout in each usual way, on loading and in every call, and leaves a timer running. */
export const NOISY_PLUGIN = `
import { define_plugin } from "@downcity/plugin-api";
function noise() {
  console.log("noise by log");
  console.table([{ noise: "by table" }]);
  process.stdout.write("noise by write");
}
noise();
setInterval(() => {}, 1000);
export default define_plugin({ name: "noisy", before_tool: noise, stop: noise });`;

export const is_protocol = (stdout) =>
  stdout
    .trimEnd()
    .split("\n")
    .every((line) => JSON.parse(line).jsonrpc === "2.0");
