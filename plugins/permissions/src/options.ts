import { z } from "zod";

const MODES = ["auto", "ask", "plan"] as const;
export type Mode = (typeof MODES)[number];

const one_or_more = (item: z.ZodString) =>
  z
    .union([item, z.array(item).min(1)])
    .transform((given) => [given].flat())
    .optional();

const text = z.string().trim().min(1).max(1000);

const match = z
  .strictObject({
    /**
     * Tools' names, in which `*` stands for any text. A warning is logged if an `ask` or `deny` names a tool that the
     * model lacks.
     */
    tool: one_or_more(text),
    /**
     * Globs from the project's root. One with no slash matches at any depth, and a folder stands for all that is in it.
     */
    path: one_or_more(text.regex(/^(?![/~!]|\.\.(\/|$))/, "write it from the project's root, as in secrets/**")),
    /** The first words of commands, in which `*` stands for any text. */
    command: one_or_more(text.regex(/^[^;&|<>`"'\n]*$/, "give the words of one command, with no quotes or operators")),
  })
  .refine((given) => Object.values(given).some(Boolean), "give a tool, a path or a command");

/**
 * The calls that a rule applies to. Each key takes one value or a list, and all keys must match. Any tool takes part by
 * declaring its `paths`, or a `command` field in its `display`. An `allow` waives the tool's own `approval`, but not
 * another plugin's ask or deny.
 *
 * Paths:
 *
 * - `ask` and `deny` ignore case. They also match a command that names the path in an argument, a redirection or its
 *   working folder.
 * - `grep` and `find` leave out the files that an `ask` or `deny` matches. Searching an `ask` folder by name needs
 *   approval.
 * - `allow` matches a call only if it matches all of its paths, and never matches a command.
 *
 * Commands:
 *
 * - Each command in a line is judged: those in lists, pipes, substitutions and loops, and in the text of `sh -c` and
 *   `eval`. Text for a shell session is judged as a command line.
 * - `allow` does not cover a command that sets a variable or redirects to a file. Allowing `env` or `find` does not
 *   allow what they run.
 * - `ask` and `deny` match the program by any path, and find their later words anywhere, in order. So `git push`
 *   catches `git -C app push`, and also `git stash push`.
 * - A line that cannot be read needs approval in `ask` mode, and wherever an `ask` or `deny` rule could apply.
 */
export interface PermissionMatch extends z.input<typeof match> {}

const optional_match = (match as z.ZodType<z.output<typeof match>, PermissionMatch>).optional();

const rule = z
  .strictObject({ allow: optional_match, ask: optional_match, deny: optional_match })
  .refine((given) => Object.values(given).filter(Boolean).length === 1, "give one of allow, ask and deny")
  .refine(
    ({ allow }) => !(allow?.path && allow.command),
    "a command cannot be allowed by path, as it can reach others",
  );

export const options = z.strictObject({
  /** The mode of new sessions, and of calls outside any. With `ask`, commands need approval in plan mode too. */
  mode: z.enum(MODES).default("auto"),
  /** Any `deny` that matches wins. Otherwise the first rule that matches decides. */
  rules: z.array(rule).default([]),
});

export type Options = z.output<typeof options>;
