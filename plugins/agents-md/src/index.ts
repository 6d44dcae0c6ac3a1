import { define_plugin } from "@downcity/plugin-api";
import { finder } from "./finder.ts";
import { options } from "./options.ts";
import { render } from "./render.ts";

type State = { find_paths(): Promise<string[]>; text?: Promise<string | undefined> };

/**
 * Puts the project's AGENTS.md files into the instruction: the root's first, then nested ones by depth, each marked
 * with the folder that it governs.
 *
 * - The root's file is cut if it does not fit. A nested one that does not fit is named, and the model is told to read
 *   it before working there.
 * - The files are read once a turn, and the instruction changes only when they do, so the prompt cache holds.
 * - Nested files that git ignores or that lie under `node_modules` are left out, and so are files above the Workspace's
 *   root. A nested file that is a link is found only beside a `CLAUDE.md` or another of `names`.
 * - Files may be UTF-8, or UTF-16 with a byte order mark, with any line endings. Another encoding loses its non-ASCII
 *   characters, and that is reported.
 * - To isolate it, allow `files:read`, `instruction` and `on_event`.
 */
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
