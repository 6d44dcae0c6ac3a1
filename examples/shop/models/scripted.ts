// No AI is involved here: these replies are fixed. The tools that they call are real.
import { scripted_model } from "@downcity/agent/testing";

const LABEL = "[scripted model]";
const RUN_TESTS = { name: "shell_exec", input: { cmd: "sh test.sh" } };

const FIX = [
  {
    text: "It fails, so I will look at how the total is made.",
    calls: [{ name: "read", input: { file_path: "total.sh" } }],
  },
  {
    text: "The sum adds up prices and ignores quantities.",
    calls: [
      {
        name: "edit",
        input: { file_path: "total.sh", edits: [{ old_text: "total += $2 }", new_text: "total += $2 * $3 }" }] },
      },
    ],
  },
  { text: "Now the test again.", calls: [RUN_TESTS] },
  {
    text: "I will note that down.",
    calls: [{ name: "notes_add", input: { text: "total.sh must multiply price by quantity." } }],
  },
];

const say = ({ text, calls }: { text: string; calls?: { name: string; input: object }[] }) => ({
  text: `${LABEL} ${text}`.split(/(?<= )/),
  calls,
});

export default function scripted({ role = "fixer" }: { role?: string }) {
  return scripted_model(({ prompt, responseFormat, tools = [] }) => {
    if (responseFormat?.type === "json") {
      const instruction = `${LABEL} Fix what fails, and review the fix.`;
      return JSON.stringify({ name: "Scripted team", instruction, members: ["fixer", "reviewer"] });
    }
    const asked = prompt.findLastIndex((message) => message.role === "user");
    // In a group, the user's words come last in a longer briefing.
    const request = JSON.stringify(prompt[asked]?.content).split("## Latest user request").at(-1) ?? "";
    const results = prompt
      .slice(asked)
      .flatMap((message) => (message.role === "tool" ? JSON.stringify(message.content) : []));
    const has_shell = tools.some((tool) => tool.name === RUN_TESTS.name);
    if (!has_shell || !/\b(fix|fail|bug|test|review|check)/i.test(request)) {
      return say({ text: `I am the ${role}, played by a script that knows one task. Ask me to fix the failing test.` });
    }
    if (results.length === 0) return say({ text: "I will run the test first.", calls: [RUN_TESTS] });

    const passes = results.findLast((result) => /PASS:|FAIL:/.test(result))?.includes("PASS:");
    if (results.length === 1 && passes) return say({ text: "The test passes, so there is nothing to fix." });
    if (role === "reviewer") return say({ text: "The test fails: `total.sh` ignores quantities." });
    const step = FIX[results.length - 1];
    if (step && (results.length < FIX.length || passes)) return say(step);
    if (!passes) return say({ text: "The test still fails, and my script ends here." });
    return say({ text: "Fixed: `total.sh` now multiplies each price by its quantity, and the test passes." });
  });
}
