import { type Command, define_plugin } from "@downcity/plugin-api";
import { type Options, options } from "./options.ts";
import { Recorder } from "./recorder.ts";
import { take_notice } from "./report/notice.ts";
import { describe_uncopied } from "./report/outcome.ts";

function command(name: keyof typeof import("./commands.ts"), description: string, argument_hint?: string) {
  const run: Command<Options, Recorder>["run"] = async (args, context) => {
    const commands = await import("./commands.ts");
    return { text: await commands[name](args.trim(), context) };
  };
  return { description, ...(argument_hint && { argument_hint }), run };
}

const load_card = () => import("./report/card.ts");

/**
 * Adds `/diff`, `/undo`, `/redo` and `/rewind`. The first three also take `turn <id>`, as the console's buttons give
 * it. A subagent's changes belong to its parent's turn, and a turn that is still changing files must be stopped first.
 *
 * Git:
 *
 * - Undo copies files and never runs git, so a snapshot changes nothing in a repository and runs none of its hooks or
 *   filters. It covers nested repositories, and a worktree or subfolder whose git folder lies outside the project.
 * - Git's objects stay in place, unless the turn made the whole repository. Git's config and hooks come back only where
 *   they are missing, and only if they were the user's or name no program. They are removed only with a repository that
 *   the turn made.
 *
 * `/diff` names ignored files and those that usually hold secrets, such as `.env` and `*.pem`, without their content.
 * Known secrets are masked in the rest.
 *
 * A change during a command counts as that command's, even if a different agent in another process made it. These
 * changes are left until `/undo all`:
 *
 * - Those between the turn's calls, or made while two sessions were both running commands.
 * - Those in git's folder, if somebody committed, staged or switched in another worktree during the same command.
 * - Those made over a second after the host was killed in a call.
 * - A file that was moved in from where undo has no copy, and new files from a command that also deleted something of
 *   which there is no copy.
 *
 * Undo does not cover:
 *
 * - Owners, times, extended attributes, and which files are hard links of each other.
 * - Commits that a turn left unreachable, and that the user's own `git gc` has since deleted.
 * - A write through a memory map alone, in a project of over 2,000 files on Linux. There the snapshots within a turn
 *   read only the folders for which inotify has reported a change.
 *
 * A restore never goes through a link. Each Agent has its own copies, and its processes take snapshots one at a time.
 * If one is suspended during a snapshot, the others wait 10 seconds, tell the user, and go on without snapshots until
 * it has finished or ended. Node before 24.15 warns that SQLite is experimental.
 *
 * `load_host` adds this plugin if its package is installed beside `@downcity/agent` or in the program that
 * `resolve_from` names. With `on_trust`, that program must list it as a dependency. Without the package a config loads
 * with no undo, unless its `undo` asks for it.
 */
export default define_plugin({
  name: "undo",
  description: "Shows and takes back what a turn changed in the project.",
  options,

  enter_workspace: (context) => new Recorder(context),
  leave_workspace: ({ state }) => state.close(),

  commands: {
    diff: command("diff", "Show what the last turn changed.", "[turns back]"),
    undo: command("undo", "Take back what the last turn changed.", "[all]"),
    redo: command("redo", "Bring back what was last undone."),
    rewind: command("rewind", "Take back several turns' changes.", "[turns]"),
  },

  // The notice goes with the prompt, so that it stays in the history beside what it corrects.
  async before_prompt({ query }, context) {
    // A store that cannot be read must not block the prompt. The turn's first snapshot reports it.
    const notice = await context.state
      .project_for(context)
      .then((project) => take_notice(project, context.session_id))
      .catch(() => undefined);
    if (!notice) return;
    const text = `\n\n${notice}`;
    return { query: typeof query === "string" ? query + text : [...query, { type: "text", text }] };
  },

  async before_step({ step }, context) {
    await context.state.end_calls(context);
    if (step === 1 && context.parent_session_id === undefined) context.state.prepare();
  },

  async around_tool(call, next, context) {
    if (call.read_only) return void (await next());
    await context.state.begin_call(call, context);
    try {
      await next();
    } catch (error) {
      await context.state.end_call(context);
      throw error;
    }
  },

  // Not in `around_tool`, so that what earlier plugins do after a call, such as formatting, counts as part of it.
  after_tool: (_call, context) => context.state.end_call(context),

  async after_turn(_result, context) {
    const { state, turn_id, show } = context;
    await state.end_calls(context);
    const owner = await state.end_turn(turn_id, context);
    if (!owner) return;
    const project = await state.project();
    const { history } = project;
    const turn = history.turns(owner.session_id).find((each) => each.turn_id === turn_id);
    const markdown = turn && describe_uncopied(history.changes(turn, "turn"));
    if (markdown) await show({ markdown });
    if (turn) await (await load_card()).show_card(project, turn, context);
  },
});
