import type { Facts } from "../talk/conversation.ts";
import { style } from "../terminal/output.ts";
import { counted, one_line } from "../terminal/text.ts";
import { flow } from "./screen/lines.ts";

const MAX_ROWS = 3;
/** The share of the window at which the footer warns. Compaction comes a little later. */
const NEARLY_FULL = 0.7;

export interface FooterFacts extends Facts {
  /** The status that names the mode, and whether that is the usual one. */
  mode?: { status: string; is_default?: boolean | undefined } | undefined;
  statuses: string[];
  subagents: number;
  shell_sessions: readonly { urls?: string[] }[];
}

const dim = (text: string) => style("dim", text);

export function draw_footer(facts: FooterFacts, width: number): string[] {
  const { model, mode, context, cost_usd, statuses, subagents, shell_sessions } = facts;
  const parts = [
    model && dim(one_line(model, 80)),
    mode && style(mode.is_default ? "dim" : "magenta", one_line(mode.status, 40)),
    context && describe_context(context),
    cost_usd && dim(`$${cost_usd.toFixed(cost_usd < 0.1 ? 3 : 2)}`),
    subagents > 0 && style("cyan", counted(subagents, "subagent")),
    shell_sessions.length > 0 && style("cyan", counted(shell_sessions.length, "shell session")),
    ...shell_sessions.flatMap(({ urls = [] }) => urls.map((url) => style("blue", url))),
    ...statuses.map((status) => dim(one_line(status, 200))),
  ];
  const shown = parts.filter((part) => typeof part === "string" && part !== "") as string[];
  return flow(shown, dim(" · "), width).slice(0, MAX_ROWS);
}

function describe_context({ used, window }: NonNullable<Facts["context"]>): string {
  const size = window >= 1e6 ? `${Number((window / 1e6).toFixed(1))}M` : `${Math.round(window / 1000)}k`;
  return style(used / window < NEARLY_FULL ? "dim" : "yellow", `${Math.ceil((100 * used) / window)}% of ${size}`);
}
