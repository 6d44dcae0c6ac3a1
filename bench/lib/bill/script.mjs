// Plays the model's part of one recorded session, and checks that the framework did its part.
import assert from "node:assert/strict";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { as_blocks, block_text, count_tokens } from "./prompt-cache.mjs";

const SUMMARY_TOKENS = 2500;
const SENTENCE = "The work so far went as was planned, and more of it is left. ";
const SUMMARY = SENTENCE.repeat(Math.round(SUMMARY_TOKENS / count_tokens(SENTENCE.trim())));

const read_call = ({ path, offset }) => ["read", { path, offset }];

/** Each framework's own name and input for a recorded call. */
const DIALECTS = {
  downcity: {
    bash: ({ command }) => ["shell_exec", { cmd: command }],
    read: ({ path, offset }) => ["read", { file_path: path, offset }],
    write: ({ path, content }) => ["write", { file_path: path, content }],
    edit: ({ path, old_text, new_text }) => ["edit", { file_path: path, edits: [{ old_text, new_text }] }],
  },
  "pi-coding": {
    bash: (input) => ["bash", input],
    read: read_call,
    write: (input) => ["write", input],
    edit: ({ path, old_text, new_text }) => ["edit", { path, edits: [{ oldText: old_text, newText: new_text }] }],
  },
  ai: Object.fromEntries(["bash", "read", "write", "edit"].map((tool) => [tool, (input) => [tool, input]])),
};
/** How Downcity and pi-coding say that a file has another page. */
const NEXT_PAGE = /\n\[[^\n]*(?:Read on with offset |Use offset=)(\d+)[^\n]*\]$/;

const lines_of = (text) => text.split(/[\r\n]/).flatMap((line) => line.trim() || []);
const holds = (text, line) => text.includes(line) || text.includes(JSON.stringify(line).slice(1, -1));
const blocks_of = ({ messages }) => messages.flatMap(({ content }) => as_blocks(content));
const text_of = (request) =>
  blocks_of(request)
    .map((block) => block_text(block))
    .join("\n");

export class Script {
  #steps;
  #project;
  #dialect;
  #next = 0;
  #ids = 0;
  /** The last reply's calls, whose results the next request must hold. */
  #open = [];
  /** The fullest known text of each file, which is what reading it again costs. */
  #files = new Map();
  /** All that the recorded model had seen or written. */
  #seen = "";
  /** The files that were read again for the coming step. */
  #reread = new Set();

  constructor(steps, project, subject) {
    this.#steps = steps;
    this.#project = project;
    this.#dialect = DIALECTS[subject];
  }

  answer = (request) => {
    if (request.max_tokens <= 1) return { kind: "warming", content: [{ type: "text", text: "." }] };
    if (this.#asks_for_summary(request)) return { kind: "summary", content: [{ type: "text", text: SUMMARY }] };

    const pages = this.#check_results(request);
    if (pages.length > 0) return this.#reply("page", "", pages);
    const step = this.#steps[this.#next];
    assert(step, "A request came after the recording's end.");
    const shown = step.user || step.calls.some(({ tool }) => tool === "edit") ? text_of(request) : "";
    if (step.user) assert(shown.includes(step.user.trim()), `The prompt of step ${this.#next} is not in its request.`);
    const lost = step.calls.find((call) => this.#edits_lost_text(call, shown));
    if (lost) {
      const { path } = lost.input;
      this.#reread.add(path);
      return this.#reply("reread", "", [{ tool: "read", input: { path }, output: this.#file_for(lost) }]);
    }

    this.#next++;
    this.#reread.clear();
    for (const { input, output } of step.calls) this.#seen += `${Object.values(input).join("\n")}\n${output}\n`;
    const reply = this.#reply("step", step.text, step.calls);
    return { ...reply, headers: { "x-replay-next-seconds": (this.#steps[this.#next] ?? step).seconds } };
  };

  assert_finished() {
    assert.equal(this.#next, this.#steps.length, "The framework stopped before the recording's end.");
  }

  /** Such a request has no tools, or adds a last text to the conversation that asks for a summary. */
  #asks_for_summary(request) {
    if (!request.tools?.length) return true;
    const { text = "" } = blocks_of(request).at(-1);
    const prompt = this.#steps[this.#next]?.user?.trim();
    return /summar/i.test(text) && !text.includes(SENTENCE) && !(prompt && text.includes(prompt));
  }

  #edits_lost_text({ tool, input }, shown) {
    if (tool !== "edit" || this.#reread.has(input.path)) return false;
    return lines_of(input.old_text).some((line) => !holds(shown, line) && this.#seen.includes(line));
  }

  /** Gives the calls that read on in files of which a tool returned only a page. */
  #check_results(request) {
    const blocks = blocks_of(request);
    return this.#open.flatMap(({ id, call, expected }) => {
      const about = `The ${call.tool} call before step ${this.#next}`;
      if (expected !== undefined) assert.equal(readFileSync(this.#place(call), "utf8"), expected, about);
      const result = blocks.findLast((block) => block.tool_use_id === id);
      // A compaction may have taken the latest step too.
      if (!result && text_of(request).includes(SENTENCE)) return [];
      assert(result, `${about} has no result.`);
      const text = block_text(result);
      assert(!result.is_error || call.exit_code, `${about} failed: ${text}`);
      if (call.tool !== "read" && call.tool !== "bash") return [];
      const offset = call.tool === "read" && Number(text.match(NEXT_PAGE)?.[1]);
      if (offset) return [{ ...call, input: { ...call.input, offset } }];
      // A framework may drop colour codes and redrawn lines.
      const last = call.output.split("\n").findLast((line) => line.trim() && !/\p{Cc}/u.test(line.trim()));
      assert(!last || holds(text, last.trim()), `${about} did not return what was recorded: ${text.slice(-500)}`);
      return [];
    });
  }

  #reply(kind, text, calls) {
    const after = this.#stage(calls);
    const content = text.trim() ? [{ type: "text", text }] : [];
    this.#open = calls.map((call) => {
      const id = `toolu_${String(++this.#ids).padStart(24, "0")}`;
      const [name, input] = this.#dialect[call.tool](call.input);
      content.push({ type: "tool_use", id, name, input });
      return { id, call, expected: after.get(call.input.path) };
    });
    return { kind, content };
  }

  /** Prepares the files so that the calls do what they did. Gives what each changed file must hold afterwards. */
  #stage(calls) {
    const after = new Map();
    for (const [path, own] of Map.groupBy(calls, ({ input }) => input.path)) {
      if (path === undefined) continue;
      const [first] = own;
      const edits = own.filter(({ tool }) => tool === "edit");
      let text =
        first.tool === "write" ? first.input.content : first.tool === "read" ? first.output : this.#file_for(...edits);
      mkdirSync(dirname(this.#place(first)), { recursive: true });
      if (first.tool === "write") rmSync(this.#place(first), { force: true });
      else writeFileSync(this.#place(first), text);
      for (const { input } of edits) text = text.replace(input.old_text, () => input.new_text);
      const changes = first.tool === "write" || edits.length > 0;
      if (changes) after.set(path, text);
      if (changes || text.length > (this.#files.get(path)?.length ?? 0)) this.#files.set(path, text);
    }
    return after;
  }

  /** The file as it is known, with the text that each edit replaces in it exactly once. */
  #file_for(...edits) {
    let text = this.#files.get(edits[0].input.path) ?? "";
    for (const { old_text } of edits.map(({ input }) => input)) {
      if (text.split(old_text).length !== 2) text = `${text.replaceAll(old_text, "")}\n${old_text}\n`;
    }
    return text;
  }

  #place({ input }) {
    return join(this.#project, input.path);
  }
}
