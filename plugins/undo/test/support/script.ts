export const GIT_ENV = {
  GIT_AUTHOR_NAME: "A",
  GIT_AUTHOR_EMAIL: "a@example.com",
  GIT_COMMITTER_NAME: "A",
  GIT_COMMITTER_EMAIL: "a@example.com",
};

/** A model's script. Each prompt is JSON: a list of steps, each a command or `[tool, input]`. */
export function follow_prompt({ prompt }) {
  const at = prompt.findLastIndex(({ role }) => role === "user");
  const step = JSON.parse(prompt[at].content[0].text.split("\n")[0])[
    prompt.slice(at).filter(({ role }) => role === "assistant").length
  ];
  if (step === undefined) return "Done.";
  const [name, input] = typeof step === "string" ? ["shell_exec", { cmd: step }] : step;
  return { calls: [{ name, input }] };
}

export const write = (file_path, content) => ["write", { file_path, content }];
