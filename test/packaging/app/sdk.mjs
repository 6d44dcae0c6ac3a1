// What an application does with the SDK. Each job runs in a folder that `work_files` in ../app.ts has filled.
import { readFileSync } from "node:fs";
import { Agent } from "@downcity/agent";
import { scripted_model } from "@downcity/agent/testing";
import todo from "@downcity/plugin-todo";
import { LocalSandbox } from "@downcity/sandbox-local";
import { Shell, Workspace } from "@downcity/workspace";

const work = (shell) => new Workspace({ id: "work", path: "work", shell });

/** Runs a turn in which the model makes these calls, and returns all that the model was then sent. */
export async function turn({ calls = [], query = "Go.", plugins = [], shell, workspace = work(shell) }) {
  const model = scripted_model([...calls.map(([name, input]) => ({ calls: [{ name, input }] })), "Done."]);
  await using agent = new Agent({ id: "app", model, plugins });
  const session = await agent.sessions.create({ workspace });
  const { error } = await (await session.prompt({ query })).finished;
  if (error) throw error;
  return { id: session.id, sent: model.requests.at(-1).prompt.at(-1).content };
}

export const jobs = {
  store: async () => (await turn({ query: "Remember the number 41." })).id,

  async reopen(id) {
    const model = scripted_model(({ prompt }) => `It was ${/number (\d+)/.exec(JSON.stringify(prompt))?.[1]}.`);
    await using agent = new Agent({ id: "app", model });
    const session = await agent.sessions.get(id, { workspace: work() });
    return (await (await session.prompt({ query: "What was it?" })).finished).text;
  },

  plugin: (workspace) =>
    turn({ workspace, plugins: [todo], calls: [["todo_write", { items: [{ text: "Ship it", status: "open" }] }]] }),
  search: () => turn({ calls: [["grep", { query: "needle" }]] }),
  pdf: () => turn({ calls: [["read", { file_path: "paper.pdf" }]] }),
  env: async () => new Workspace({ id: "env", path: "work/env" }).get_env().COLOUR,
  local: () =>
    turn({ shell: new Shell({ sandbox: new LocalSandbox() }), calls: [["shell_exec", { cmd: "expr 6 \\* 7" }]] }),

  async image() {
    const { sent } = await turn({
      query: [{ type: "image", data: readFileSync("work/wide.png"), media_type: "image/png" }],
    });
    const { data } = sent.find(({ type }) => type === "file");
    return { width: Buffer.from(data.data ?? data, "base64").readUInt32BE(16) };
  },
};

/** What each job gives, or its error. A job with an argument is written `reopen=<id>`. */
export async function run(all, names) {
  const results = {};
  for (const [name, argument] of names.map((word) => word.split("="))) {
    results[name] = await all[name](argument).catch(({ code, message }) => ({ code, message }));
  }
  return results;
}
