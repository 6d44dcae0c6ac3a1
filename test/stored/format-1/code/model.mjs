import { scripted_model } from "@downcity/agent/testing";

// The last #word of a prompt names the calls to make, one for each step. The answer then repeats the last result.
const CALLS = {
  work: [
    ["read", { file_path: "readme.txt" }],
    ["shell_exec", { cmd: "echo in $(basename $PWD) > ~/kept" }],
    ["notes_keep", {}],
  ],
  overwrite: [
    ["read", { file_path: "draft.txt" }],
    ["write", { file_path: "draft.txt", content: "second draft\n" }],
  ],
  file: [
    ["write", { file_path: "plan.txt", content: "the plan\n" }],
    ["shell_exec", { cmd: "echo in $(basename $PWD) > ~/kept" }],
    ["notes_keep", {}],
  ],
  plan: [["read", { file_path: "plan.txt" }]],
  home: [["shell_exec", { cmd: "cat ~/kept" }]],
  notes: [["notes_show", {}]],
  ship: [["notes_ship", {}]],
  hang: [["notes_hang", {}]],
};

export default scripted_model(({ prompt, tools }) => {
  if (!tools?.length) return "The summary.";
  const asked = prompt.findLastIndex(({ role }) => role === "user");
  const word = JSON.stringify(prompt[asked].content)
    .match(/#[a-z]+/g)
    ?.at(-1)
    .slice(1);
  if (word === "count") return '{"count":2}';
  if (word === "recall") return JSON.stringify(prompt.slice(0, asked));
  const results = prompt.slice(asked).filter(({ role }) => role === "tool");
  const [name, input] = CALLS[word]?.[results.length] ?? [];
  if (name) return { calls: [{ name, input }] };
  return { reasoning: "Nothing is left.", text: `Done: ${JSON.stringify(results.at(-1)?.content[0].output.value)}` };
});
