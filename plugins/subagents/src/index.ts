import { createHash } from "node:crypto";
import { type CallContext, DowncityError, define_action, define_plugin, type UserContext } from "@downcity/plugin-api";
import { z } from "zod";
import { type Options, options } from "./options.ts";

export type { SubagentKind } from "./options.ts";

interface Task {
  title: string;
  prompt: string;
  agent?: string | undefined;
}

const INSTRUCTION = `You are a subagent: another agent gave you this task. It sees only your last message, so make that a \
full and brief report, with the paths that matter.`;

/**
 * Gives the model `subagent_run { title, prompt, agent? }`, which runs a task in a child session and returns its last
 * message. Calls in one reply run at once. A subagent counts in its parent's usage and limits, and stops with it. Its
 * approvals and questions are answered in the parent, even after a restart.
 */
export default define_plugin({
  name: "subagent",
  description: "Hands tasks to subagents, which are child sessions.",
  options,

  actions({ options: { agents } }) {
    const kinds = [...agents].map(([name, { description }]) => `${name}: ${description}`).join("; ");
    const run = define_action({
      description:
        "Get a subagent's report on a wide search or separable work. It sees only the prompt. Calls in one reply run at once.",
      input: z.object({
        title: z.string(),
        prompt: z.string().min(1),
        agent: z
          .enum([...agents.keys()])
          .optional()
          .describe(kinds),
      }),
      display: { kind: "other", title: "{title}" },
      // The call itself changes nothing. Each of the child's calls is judged on its own.
      read_only: true,
      repeatable: true,
      execute: run_task,
    });
    return { run };
  },

  async before_step({ tools }, context) {
    if (await is_deepest(context)) return { tools: tools.filter((name) => name !== `${context.plugin_name}_run`) };
  },
});

async function run_task({ title, prompt, agent }: Task, context: CallContext<Options>): Promise<string> {
  const { session, sessions, call_id, options, signal } = context;
  if (!session)
    throw new DowncityError("SESSION_REQUIRED", "A subagent needs a session as its parent. Make the call in one.");
  if (await is_deepest(context))
    throw new DowncityError("CALL_TOO_DEEP", `Subagents go ${options.max_depth} deep at most. Do this task yourself.`);
  const { instruction = "", tools, model } = options.agents.get(agent ?? "") ?? [...options.agents.values()][0] ?? {};
  // After a restart the same ids find the same child, and its turn.
  const id = createHash("sha256").update(`${session.id}\n${call_id}`).digest("hex").slice(0, 32);
  const child = await sessions.create({
    id,
    parent: session,
    title,
    tools,
    model,
    instruction: `${INSTRUCTION}\n\n${instruction}`.trim(),
  });
  const { text, error } = await (await child.prompt({ query: prompt, id, signal })).finished;
  await child.close();
  if (!error) return text;
  throw new DowncityError(
    error.code,
    `The subagent did not finish. ${error.message}${text && `\n\nIt had last said:\n${text}`}`,
  );
}

async function is_deepest({ parent_session_id, sessions, options }: UserContext<Options>): Promise<boolean> {
  let depth = 0;
  for (let id = parent_session_id; id !== undefined; id = (await (await sessions.get(id)).info()).parent) depth++;
  return depth >= options.max_depth;
}
