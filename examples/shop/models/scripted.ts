// No AI is involved here: these replies are fixed. The tools that they call are real.
import { scripted_model } from "@downcity/agent/testing";

interface Step {
  text: string;
  calls?: { name: string; input: object }[];
}

const LABEL = "[scripted model]";
const RUN_TESTS = { name: "shell_exec", input: { cmd: "sh test.sh" } };
const FIND_CAUSE = "Find the cause in total.sh.";
const DRINKS = ["Coffee", "Cocoa"];

const edit = (old_text: string, new_text: string) => ({
  name: "edit",
  input: { file_path: "total.sh", edits: [{ old_text, new_text }] },
});
const read = (file_path: string) => ({ name: "read", input: { file_path } });

const FIX: Step[] = [
  {
    text: "It fails. A subagent will look for the cause.",
    calls: [{ name: "subagent_run", input: { title: "Find the cause", prompt: FIND_CAUSE, agent: "explore" } }],
  },
  { text: "I will look at that line.", calls: [read("total.sh")] },
  { text: "The sum adds up prices and ignores quantities.", calls: [edit("total += $2 }", "total += $2 * $3 }")] },
  { text: "Now the test again.", calls: [RUN_TESTS] },
  {
    text: "I will note that down.",
    calls: [{ name: "notes_add", input: { text: "total.sh must multiply price by quantity." } }],
  },
];

// Each task takes the results of its calls so far, and gives its next step.

function fix(results: string[], role: string): Step {
  if (results.length === 0) return { text: "I will run the test first.", calls: [RUN_TESTS] };
  const outcome = results.findLast((result) => /PASS:|FAIL:/.test(result));
  if (!outcome) return { text: "There is no `test.sh` in this chat's folder. Ask me again in the project." };
  const passes = outcome.includes("PASS:");
  if (results.length === 1 && passes) return { text: "The test passes, so there is nothing to fix." };
  if (role === "reviewer") return { text: "The test fails: `total.sh` ignores quantities." };
  const step = FIX[results.length - 1];
  if (step && (results.length < FIX.length || passes)) return step;
  if (!passes) return { text: "The test still fails, and my script ends here." };
  const next = 'In a chat, `/undo` takes that back, and "Add a drink" has me ask you a question.';
  return { text: `Fixed: \`total.sh\` now multiplies each price by its quantity, and the test passes. ${next}` };
}

function find_cause(results: string[]): Step {
  if (results.length === 0) return { text: "I will read how the total is made.", calls: [read("total.sh")] };
  return { text: "Line 2 of `total.sh` never reads the third column, which is the quantity." };
}

function add_drink([answer, written]: string[]): Step {
  if (!answer) {
    const input = { question: "Which drink should the shop sell?", choices: DRINKS };
    return { text: "That is your choice.", calls: [{ name: "ask_user", input }] };
  }
  const drink = /The user answered: ([\p{L}\p{N} ]+)/u.exec(answer)?.[1];
  if (!drink) return { text: "Then I will add nothing." };
  if (written) return { text: `${drink} is on sale now. \`/undo\` takes that back.` };
  const input = { file_path: `drinks/${drink.toLowerCase()}.csv`, content: `item,price\n${drink},400\n` };
  return { text: `I will add ${drink}.`, calls: [{ name: "write", input }] };
}

function next_step(request: string, results: string[], role: string): Step {
  if (request.includes(FIND_CAUSE)) return find_cause(results);
  if (role === "fixer" && /\bdrink/i.test(request)) return add_drink(results);
  if (/\b(fix|fail|bug|test|review|check)/i.test(request)) return fix(results, role);
  return { text: `I am the ${role}, played by a script. It knows "Please fix the failing test" and "Add a drink".` };
}

export default function scripted() {
  return scripted_model(({ prompt, responseFormat }) => {
    const role = JSON.stringify(prompt[0]).includes("Check the work of others") ? "reviewer" : "fixer";
    if (responseFormat?.type === "json") {
      const instruction = `${LABEL} Fix what fails, and review the fix.`;
      return JSON.stringify({ name: "Scripted team", instruction, members: ["fixer", "reviewer"] });
    }
    const asked = prompt.findLastIndex((message) => message.role === "user");
    // In a group, the user's words come last in a longer briefing. After them, undo may say what it took back.
    const words = JSON.stringify(prompt[asked]?.content).split("## Latest user request").at(-1) ?? "";
    const [request = ""] = words.split("\\n\\n");
    const results = prompt
      .slice(asked)
      .flatMap((message) => (message.role === "tool" ? JSON.stringify(message.content) : []));
    const { text, calls } = next_step(request, results, role);
    return { text: `${LABEL} ${text}`.split(/(?<= )/), calls };
  });
}
