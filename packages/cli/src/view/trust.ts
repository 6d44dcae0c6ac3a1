import { dirname, relative } from "node:path";
import type { TrustRequest } from "@downcity/agent/config";
import { style } from "../terminal/output.ts";
import { one_line } from "../terminal/text.ts";

/** Lists every change: one that is left out could be the one that matters. */
export function describe_trust({ config_path, first_time, changes }: TrustRequest): string {
  const name = (path: string) => one_line(path, 4096);
  const heading = first_time
    ? `${name(config_path)} is new here.\nA config can run code and widen the sandbox. Trusting this one covers:`
    : `${name(config_path)} was trusted before these changes:`;
  const lines = changes.map(({ path, change }) => {
    const label = first_time ? "" : style("yellow", change.padEnd(8));
    return `  ${label}${name(relative(dirname(config_path), path))}`;
  });
  return [heading, ...lines].join("\n");
}
