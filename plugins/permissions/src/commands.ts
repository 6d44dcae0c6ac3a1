import { type Command, fence_for, type SessionContext } from "@downcity/plugin-api";
import { forget, remembered_in } from "./always.ts";
import { ABOUT, type ModeState, mode_of, set_mode, status_of, stop_shells } from "./modes.ts";
import type { Mode, Options } from "./options.ts";
import type { Rule } from "./rules.ts";

export interface State extends ModeState {
  readonly rules: readonly Rule[];
  has_checked_names?: boolean;
}

export function switch_to(mode: Mode, options: Options): Command<Options, State> {
  return {
    description: `Switch to ${mode} mode. ${ABOUT[mode]}`,
    argument_hint: "[prompt]",
    mode: { status: status_of(mode), is_default: mode === options.mode },
    async run(args, context) {
      await set_mode(mode, context);
      const stopped = mode === "plan" ? await stop_shells(context) : 0;
      const note = stopped > 0 ? ` Shell sessions that could write it were stopped: ${stopped}.` : "";
      return { text: `The mode is ${mode}. ${ABOUT[mode]}${note}`, ...(args && { prompt: args }) };
    },
  };
}

export const permissions: Command<Options, State> = {
  description: 'Show the mode, the rules and what is always allowed, or withdraw an "always" or a domain.',
  argument_hint: "[forget <number>|all]",
  async run(args, context) {
    const { storage, shell } = context;
    const domains = new Map((await shell?.domains?.list())?.map((domain) => [`connections to ${domain}`, domain]));
    const entries = [...(await remembered_in(storage)), ...domains.keys()];
    if (!args) return { text: await overview(entries, context) };
    const [, which] = /^forget\s+(all|\d+)$/.exec(args) ?? [];
    if (!which) return { text: "Give no argument, `forget <number>` or `forget all`." };
    if (entries.length === 0) return { text: "Nothing is always allowed." };
    const chosen = entries.filter((_, index) => which === "all" || index + 1 === Number(which));
    if (chosen.length === 0) return { text: "There is no such entry. Give no argument to see them." };
    await forget(chosen, storage);
    for (const [entry, domain] of domains) if (chosen.includes(entry)) await shell?.domains?.withdraw(domain);
    return { text: `No longer always allowed:\n${chosen.map((entry) => `- ${code(entry)}`).join("\n")}` };
  },
};

async function overview(entries: string[], context: SessionContext<Options, State>): Promise<string> {
  const mode = await mode_of(context);
  const rules = context.state.rules.map(({ text }) => `- ${code(text)}`);
  const always = entries.map((entry, index) => `${index + 1}. ${code(entry)}`);
  return [
    mode ? `The mode is ${mode}. ${ABOUT[mode]}` : "The mode is the parent's.",
    rules.length > 0 ? `Rules:\n${rules.join("\n")}` : "There are no rules.",
    always.length > 0 ? `Always allowed:\n${always.join("\n")}` : "Nothing is always allowed.",
  ].join("\n\n");
}

/** Markdown that shows the text as it is, on one line. */
function code(text: string): string {
  const fence = fence_for(text, 1);
  const pad = fence.length > 1 ? " " : "";
  return fence + pad + text.replace(/[\r\n]/g, "↵") + pad + fence;
}
