import { createHash } from "node:crypto";

/** The longest name that providers take for a tool, and the host for a command. */
const MAX_NAME = 64;

/**
 * `<server>_<item>`, made to fit after `<prefix>_`. A name that is too long, or in another script, ends in a hash of the
 * original, which keeps it distinct.
 */
export function legal_name(prefix: string, server: string, item: string): string {
  const original = `${server}_${item}`;
  const legal = original.replace(/[^\w-]+/g, "_");
  const room = MAX_NAME - `${prefix}_`.length;
  if (legal.length <= room && /^\p{ASCII}*$/u.test(original)) return legal;
  const hash = createHash("sha256").update(original).digest("hex").slice(0, 8);
  return `${legal.slice(0, Math.max(room - hash.length - 1, 0))}_${hash}`;
}

/** What the user types for the plugin's command `/mcp`. The host puts a renamed plugin's name before it. */
export const mcp_command = (plugin_name: string) => (plugin_name === "mcp" ? "/mcp" : `/${plugin_name}_mcp`);
