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
    /** Tools' names, in which `*` stands for any text. */
    tool: one_or_more(text),
    /** Globs. One with no slash matches at any depth, and a folder stands for all that is in it. */
    path: one_or_more(text.regex(/^(?![/~!]|\.\.(\/|$))/, "write it from the project's root, as in secrets/**")),
    /** The first words of commands, in which `*` stands for any text. */
    command: one_or_more(text.regex(/^[^;&|<>`"'\n]*$/, "give the words of one command, with no quotes or operators")),
  })
  .refine((given) => Object.values(given).some(Boolean), "give a tool, a path or a command");

const rule = z
  .strictObject({ allow: match.optional(), ask: match.optional(), deny: match.optional() })
  .refine((given) => Object.values(given).filter(Boolean).length === 1, "give one of allow, ask and deny")
  .refine(
    ({ allow }) => !(allow?.path && allow.command),
    "a command cannot be allowed by path, as it can reach others",
  );

export const options = z.strictObject({
  /** Of new sessions, and of calls outside any. */
  mode: z.enum(MODES).default("auto"),
  /** Any `deny` that matches wins. Otherwise the first rule that matches decides. */
  rules: z.array(rule).default([]),
});

export type Options = z.output<typeof options>;
