import { define_plugin } from "@downcity/plugin-api";
import { Finder } from "./finder.ts";
import { options } from "./options.ts";
import { render } from "./render.ts";

type State = { finder: Finder; text?: Promise<string | undefined> };

export default define_plugin({
  name: "agents-md",
  description: "Gives the model the project's AGENTS.md files as instructions.",
  options,

  enter_workspace: (context): State => ({ finder: new Finder(context) }),

  // Reading once a turn sees edits, and keeps the instruction the same from step to step.
  on_event(event, { state }) {
    if (event.type === "turn_start") state.text = undefined;
  },

  instruction(context) {
    const { state } = context;
    state.text ??= state.finder.paths().then((paths) => render(paths, context));
    return state.text;
  },
});
