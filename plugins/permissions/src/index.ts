import { type CallContext, define_plugin } from "@downcity/plugin-api";
import { offer, remembered_in } from "./always.ts";
import { permissions, type State, switch_to } from "./commands.ts";
import { fields_of, is_shell, judge } from "./judge.ts";
import { adopt_default, lineage_of, mode_of, stop_shells } from "./modes.ts";
import { IN_PLAN_MODE, read_only, without_guarded } from "./narrow.ts";
import { options } from "./options.ts";
import { compile_rules, unknown_tools } from "./rules.ts";

export type { PermissionMatch } from "./options.ts";

const PLAN_REMINDER = `Plan mode is on: the project is read-only, to commands too. Investigate, and then answer with a \
plan. Only the user can end plan mode.`;

/**
 * Decides which calls run, need approval or are refused.
 *
 * `/auto`, `/ask` and `/plan` switch a session's mode at once, and send any text after them as a prompt. The mode
 * outlasts a restart, and a fork gets it as it stood. A status line shows it, unless the session began in `auto` and
 * never switched. A switch keeps the prompt cache.
 *
 * In plan mode:
 *
 * - Commands can still write `HOME` and a temp folder. With the sandbox's `confine: false` they are refused. One that
 *   was left in the background with `&` is not limited.
 * - No shell session can be started or typed into, and `/plan` stops those that this session and its subagents started.
 * - `read_only` tools get a `files` and a `shell` that cannot write. All other tools are refused, an MCP server's too,
 *   unless its `trust_hints` marks them as read-only.
 *
 * For a command line, "always" remembers each command that was asked about, word for word and with its working folder.
 * If one of them reads a pipe or a variable, or follows a `cd`, it remembers the whole line. Entries are kept in
 * private storage, and one of over 2,000 characters is not offered.
 */
export default define_plugin({
  name: "permissions",
  description: "Decides which calls may run, by rules and by the session's mode.",
  options,

  enter_workspace: ({ options }): State => ({
    rules: compile_rules(options.rules),
    planning: new Set(),
    shells: new Map(),
  }),

  commands: ({ options }) => ({
    auto: switch_to("auto", options),
    ask: switch_to("ask", options),
    plan: switch_to("plan", options),
    permissions,
  }),

  async before_tool(call, context) {
    const { caller, plugin_name, options, session_id, state, storage, workspace_path: root } = context;
    if (call.source === "host" || (caller.type === "plugin" && caller.plugin === plugin_name)) return;
    const mode = await mode_of(context);
    // Any other tool that changes something may do so outside the sandbox, as an MCP server can.
    if (mode === "plan" && !call.read_only && !is_shell(call)) return { decision: "deny", reason: IN_PLAN_MODE };

    const { rules } = state;
    const asks = mode === "ask" || (mode === "plan" && options.mode === "ask");
    const remembered = new Set(await remembered_in(storage));
    const { decision, reason, entries } = await judge(call, { rules, remembered, asks, root });
    if (mode === undefined) return decision === "approve" ? decision : undefined;

    // This runs after the approval, during which the user may have switched to plan mode.
    const narrow = (theirs: CallContext) => {
      const files = without_guarded(call, rules, theirs);
      const only_watches = is_shell(call) && fields_of(call, "command").length === 0;
      const is_planning = mode === "plan" || state.planning.has(session_id);
      return is_planning && !only_watches ? read_only({ files, shell: theirs.shell }) : { files };
    };
    return { decision, reason, narrow, always: offer(entries, storage) };
  },

  async after_tool({ name, input, output }, context) {
    if (name !== "shell_session") return;
    const { session_id, running } = Object(output);
    if (!running) context.state.shells.delete(session_id);
    if (!running || input.action !== "start") return;
    context.state.shells.set(session_id, await lineage_of(context));
    // The user may have switched to plan mode while it started.
    await stop_shells(context);
  },

  // The tools and the instruction are the same in every mode, so that a switch keeps the prompt cache.
  async before_step({ tools }, context) {
    const { planning, has_checked_names } = context.state;
    if (!has_checked_names && !context.parent_session_id) {
      context.state.has_checked_names = true;
      for (const name of unknown_tools(context.options.rules, tools))
        context.logger.warn(`A rule names "${name}", and the model has no such tool. \`downcity tools\` lists them.`);
    }
    await adopt_default(context);
    await mode_of(context);
    if (planning.size > 0 && (await lineage_of(context)).some((id) => planning.has(id)))
      return { reminder: PLAN_REMINDER };
  },
});
