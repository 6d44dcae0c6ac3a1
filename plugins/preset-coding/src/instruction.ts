import { define_plugin, type StepContext } from "@downcity/plugin-api";

const GUIDE = `You are a coding agent, at work in the user's project.
- Read the code before you change it, follow its conventions, and do no more than was asked.
- Check your work with the project's own tests or tools, and say plainly what you did not check.
- Uncommitted changes may be the user's. Do not discard them, commit or push unless you are asked to.
- Put calls that do not depend on each other in one reply. Keep your answers short.`;

const MAX_CHANGES = 20;
const TIMEOUT_MS = 3000;

export default define_plugin({
  name: "coding",
  description: "Tells the model how to work, and where it is.",
  grants: ["instruction", "shell", "env"],

  // The facts are stored, because a system prompt that changed would lose the provider's cache.
  async instruction(context) {
    const stored = await context.session_storage.get<string>("facts");
    const facts = stored ?? (await find_facts(context));
    if (stored === undefined) await context.session_storage.set("facts", facts);
    return `${GUIDE}\n\nWhen this session began:\n${facts}`;
  },
});

/** The folder and the system are those that commands see, which in a container are not the host's. */
async function find_facts({ shell, workspace_path, signal }: StepContext): Promise<string> {
  const lines_of = async (cmd: string) => {
    const result = await shell?.exec({ cmd, timeout_ms: TIMEOUT_MS }).catch(() => signal.throwIfAborted());
    return result?.exit_code === 0 ? result.stdout.trimEnd().split("\n") : [];
  };
  const [[folder = workspace_path, system], [branch, ...changes]] = await Promise.all([
    lines_of("pwd; uname -sm || true"),
    lines_of("git --no-optional-locks -c color.status=false -c core.quotePath=false status --short --branch -- ."),
  ]);
  const more = changes.length > MAX_CHANGES ? [`(and ${changes.length - MAX_CHANGES} more)`] : [];
  const listed = [...changes.slice(0, MAX_CHANGES).map((line) => line.slice(0, 120)), ...more];
  const facts = [
    `Folder: ${folder}`,
    system && `System: ${system}`,
    // Swedish writes the local date as ISO 8601 does.
    `Date: ${new Date().toLocaleDateString("sv")}`,
    branch && `Git branch: ${branch.slice(3, 200)}`,
    branch && (listed.length > 0 ? `Uncommitted:\n${listed.join("\n")}` : "Nothing is uncommitted."),
  ];
  return facts.filter(Boolean).join("\n");
}
