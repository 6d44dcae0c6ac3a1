import { define_plugin } from "@downcity/plugin-api";
import { finder } from "./finder.ts";
import { options } from "./options.ts";
import { render } from "./render.ts";

type State = { find_paths(): Promise<string[]>; text?: Promise<string | undefined> };

export default define_plugin({
  name: "agents-md",
  description: "Gives the model the project's AGENTS.md files as instructions.",
  grants: ["files:read", "instruction", "on_event"],
  options,

  enter_workspace: (context): State => ({ find_paths: finder(context) }),

  // Reading once a turn sees edits, and keeps the instruction the same from step to step.
  on_event(event, { state }) {
    if (event.type === "turn_start") state.text = undefined;
  },

  instruction(context) {
    const { state } = context;
    state.text ??= state.find_paths().then((paths) => render(paths, context));
    return state.text;
  },
});
