import { type CallContext, define_action, define_plugin, type Plugin } from "@downcity/plugin-api";
import { expectTypeOf } from "vitest";
import { z } from "zod";

const apart = define_action({
  description: "Written apart.",
  input: z.object({ count: z.number() }),
  execute: ({ count }, { state }: CallContext<unknown, { notes: string[] }>) => state.notes.slice(0, count),
});

const notes = define_plugin({
  name: "notes",
  options: z.object({ limit: z.number().default(100) }),
  enter_workspace: async ({ options }) => ({ notes: [] as string[], limit: options.limit }),
  leave_workspace: ({ state }) => expectTypeOf(state.notes).toEqualTypeOf<string[]>(),
  instruction: ({ state }) => `${state.notes.length} notes`,
  before_tool: (call, { options }) => (call.name.length > options.limit ? "deny" : undefined),
  actions: {
    add: {
      description: "Save a note.",
      input: z.object({ text: z.string(), pinned: z.boolean().default(false) }),
      approval: ({ pinned }) => pinned,
      execute: (input, { state, options }) => {
        expectTypeOf(input).toEqualTypeOf<{ text: string; pinned: boolean }>();
        expectTypeOf(options).toEqualTypeOf<{ limit: number }>();
        expectTypeOf(state).toEqualTypeOf<{ notes: string[]; limit: number }>();
      },
    },
    count: { description: "Takes nothing.", execute: (_input, { state }) => state.notes.length },
    apart,
  },
});

const found = define_plugin({
  name: "found",
  options: z.object({ token: z.string() }),
  enter_workspace: () => ({ names: ["a"] }),
  actions: ({ state }) => ({
    [state.names.join()]: {
      description: "Found at run time.",
      input: { type: "object" },
      execute: (input, { options }) => [input.anything, options.token.length],
    },
  }),
});

export const plugins: Plugin[] = [notes, notes(), notes({ limit: 5 }), found({ token: "t" })];

// @ts-expect-error: the limit is a number
notes({ limit: "5" });
// @ts-expect-error: the token is required
found();

define_plugin({
  name: "wrong",
  // @ts-expect-error: not a verdict
  before_tool: () => false,
  actions: {
    // @ts-expect-error: the input has no such field
    add: { description: "", input: z.object({ text: z.string() }), execute: ({ txet }) => txet },
  },
});

// Where nothing above it uses `state`, `enter_workspace` may come anywhere.
define_plugin({
  name: "late",
  instruction: ({ workspace_id }) => workspace_id,
  enter_workspace: ({ data_path }) => ({ data_path }),
});
define_plugin({
  name: "late_and_stateless",
  instruction: ({ workspace_id }) => workspace_id,
  enter_workspace: ({ logger }) => logger.info("Entered."),
});
define_plugin({
  name: "early_use",
  // @ts-expect-error: the state is not known yet
  instruction: ({ state }) => state.data_path,
  enter_workspace: ({ data_path }) => ({ data_path }),
});
