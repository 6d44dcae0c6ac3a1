import { type Command, define_plugin } from "@downcity/plugin-api";
import { type Options, options } from "./options.ts";
import { Recorder } from "./recorder.ts";
import { take_notice } from "./report/notice.ts";
import { describe_unkept } from "./report/outcome.ts";

function command(name: keyof typeof import("./commands.ts"), description: string, argument_hint?: string) {
  const run: Command<Options, Recorder>["run"] = async (args, context) => {
    const commands = await import("./commands.ts");
    return { text: await commands[name](args.trim(), context) };
  };
  return { description, ...(argument_hint && { argument_hint }), run };
}

const load_card = () => import("./report/card.ts");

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
  async before_prompt({ query }, { state, session_id }) {
    // A store that cannot be read must not block the prompt. The turn's first snapshot reports it.
    const notice = await state
      .project()
      .then((project) => take_notice(project, session_id))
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
    const markdown = turn && describe_unkept(history.changes(turn, "turn"));
    if (markdown) await show({ markdown });
    if (turn) await (await load_card()).show_card(project, turn, context);
  },
});
