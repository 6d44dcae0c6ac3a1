import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { z } from "zod";
import checklist from "../../../examples/plugins/checklist.ts";
import { action, never, plugin } from "../../host/test/support/index.ts";
import { select, shown } from "./editor.ts";
import { attach, call, PATIENT, setup } from "./support.ts";

const MODERN = { elicitation: { form: {} }, plan: {}, session: { notices: {} } };
const TICKING = { plugins: [checklist], replies: [call("checklist_tick", { text: "milk" }), "Ticked."] };
const accept = (content) => ({ action: "accept", content });
const in_order = (answers) => (_, index) => answers[index];
const choosing = (names) => (request, index) =>
  select(request.options.find(({ name }) => name === names[index]).optionId);
const eventually = (read) => expect.poll(read, PATIENT);
const session_of = (host, id) => host.agent.sessions.get(id, { workspace: host.workspace });

test("the checklist works in an editor that has forms, plans and notices", async () => {
  const answers = [accept({ answer: "milk" }), accept({ answer: "now" }), accept({}), accept({ done: true })];
  const { host, editor, id } = await setup(TICKING, { capabilities: MODERN, on_form: in_order(answers) });
  await eventually(() => editor.of("available_commands_update")).toMatchObject([
    { availableCommands: [{ name: "check", input: { hint: "[item]" } }] },
  ]);
  expect(await editor.prompt(id, "/check")).toBe("end_turn");
  expect(editor.forms.map(({ requestedSchema }) => requestedSchema)).toMatchObject([
    { properties: { answer: { type: "string" } } },
    { properties: { answer: { enum: ["now", "later"] } } },
    { properties: { done: { type: "boolean" }, comment: { type: "string" } }, required: ["done"] },
    { required: ["done"] },
  ]);
  expect(editor.forms[3].message).toMatch(/Is "milk" done.*does not fit.*done/s);
  expect(editor.calls()).toMatchObject([{ title: "Tick off milk", status: "completed", rawOutput: { done: true } }]);
  expect(editor.of("plan_update").map(({ plan }) => plan.content)).toEqual([
    "### Checklist\n- [ ] milk (now)",
    "### Checklist\n- [x] milk (now)",
  ]);
  expect(editor.of("notice")).toMatchObject([{ title: "1 open" }]);
  expect(editor.text()).toBe("Ticked.");
  expect(editor.of("available_commands_update")).toHaveLength(1);

  await (await session_of(host, id)).set({ title: "Shopping" });
  await eventually(() => editor.of("session_info_update").map(({ title }) => title)).toEqual([
    "Do this, and tick it off: milk",
    "Shopping",
  ]);
});

test("without forms, a choice is a permission request and text is the next prompt", async () => {
  const { host, editor, id } = await setup(TICKING, { on_permission: choosing(["now", "Yes", "later"]) });
  expect(await editor.prompt(id, "/check")).toBe("end_turn");
  expect(editor.text()).toContain("What is to be done?");
  await editor.prompt(id, "milk");
  expect(editor.text()).toMatch(/- \[ \] milk.*comment.*\/skip/s);
  await editor.prompt(id, "Oat milk.");
  expect(editor.text()).toMatch(/- \[x\] milk.*Ticked\.$/s);
  expect(editor.calls()[1].rawOutput).toEqual({ done: true, comment: "Oat milk." });
  expect(editor.calls().map(({ status }) => status)).toEqual(Array(3).fill("completed"));

  await editor.prompt(id, "/check eggs");
  expect(editor.text()).toMatch(/Added: eggs\s+\[1 open\]\s+$/);
  await editor.prompt(id, "/check");
  expect(await editor.prompt(id, "/decline")).toBe("end_turn");
  expect(await (await session_of(host, id)).questions()).toEqual([]);
  expect(host.model.requests).toHaveLength(2);
});

test("text that only looks like a command is a prompt, and a command's failure is an error", async () => {
  const broken = plugin("broken", { commands: { fail: { description: "Fails.", run: () => JSON.parse("{") } } });
  const { editor, id } = await setup({ plugins: [broken], replies: ["A folder."] });
  await editor.prompt(id, "/fail/safe is what?");
  expect(editor.text()).toBe("A folder.");
  await expect(editor.prompt(id, "/fail")).rejects.toMatchObject({ data: { code: "PLUGIN_FAILED" } });
});

test("a cancel ends a command and takes its form back", async () => {
  const { host, editor, id } = await setup(TICKING, { capabilities: MODERN, on_form: never });
  const prompting = editor.prompt(id, "/check");
  await eventually(() => editor.forms).toHaveLength(1);
  await editor.cancel(id);
  expect(await prompting).toBe("cancelled");
  expect(editor.forms[0].signal.aborted).toBe(true);
  await eventually(async () => (await session_of(host, id)).questions()).toEqual([]);
});

test("a question that somebody else answers is taken back, and the next prompt is a prompt again", async () => {
  const { host, editor, id } = await setup({ ...TICKING, replies: ["Hi."] }, { on_permission: choosing(["later"]) });
  await editor.prompt(id, "/check");
  const session = await session_of(host, id);
  const [{ question_id }] = await session.questions();
  await session.answer({ question_id, value: "tea" });
  await eventually(() => editor.text()).toContain("Added: tea");
  await editor.prompt(id, "Hello.");
  expect(editor.text()).toContain("Hi.");
});

test("loading a session shows its panel and asks what still waits", async () => {
  const first = { capabilities: MODERN, on_form: in_order([accept({ answer: "now" }), never()]) };
  const { host, editor, server, id } = await setup(TICKING, first);
  editor.prompt(id, "/check milk").catch(() => {});
  await eventually(() => editor.forms).toHaveLength(2);
  await server.close();
  await host.agent.leave(host.workspace);

  const restarted = { ...host, workspace: host.workspace.sibling() };
  const { editor: later } = await attach(restarted, { capabilities: MODERN, on_form: () => accept({ done: true }) });
  await later.load(host.path, id);
  expect(later.of("plan_update")[0].plan.content).toContain("[ ] milk");
  await eventually(() => later.text()).toBe("Ticked.");
  expect(later.forms).toMatchObject([{ message: 'Is "milk" done?' }]);
});

test("fields that a form has no type for are filled in as JSON", async () => {
  const schema = z.object({
    sizes: z.array(z.enum(["s", "m"])),
    count: z.int().min(1),
    to: z.object({ city: z.string() }),
  });
  const order = action((_, { ask }) => ask({ message: "Order?", schema }));
  const options = () => ({ tools: { order }, replies: [call("order"), "Done."] });
  const wanted = { sizes: ["s", "m"], count: 2, to: { city: "Oslo" } };
  const on_form = () => accept({ ...wanted, to: '{"city":"Oslo"}' });
  const forms = await setup(options(), { capabilities: MODERN, on_form });
  await forms.editor.prompt(forms.id, "Order.");
  const typed = await setup(options());
  for (const text of ["Order.", "xl", "s, m", "0", "2", '{"city":"Oslo"}']) await typed.editor.prompt(typed.id, text);
  for (const { editor } of [forms, typed]) expect(editor.calls()[0].rawOutput).toEqual(wanted);
});

test("a child's calls are marked, and its approval is asked once", async () => {
  const delegate = action(async (_, { sessions, session }) => {
    const child = await sessions.create({ parent: session });
    return (await (await child.prompt({ query: "Work." })).finished).text;
  });
  const plugins = [plugin("team", { actions: { delegate } })];
  const tools = { ship: action(() => "shipped", { approval: true }) };
  const replies = [call("team_delegate"), call("team_delegate"), call("ship"), "Grandchild.", "Child.", "Parent."];
  const { editor, id } = await setup({ plugins, tools, replies }, { on_permission: () => select("allow_once") });
  await editor.prompt(id, "Go.");
  expect(editor.calls()).toMatchObject([
    { title: "team_delegate", status: "completed" },
    { title: "↳ team_delegate", status: "completed" },
    { title: "↳ ↳ ship", rawOutput: "shipped", toolCallId: editor.questions[0].toolCall.toolCallId },
  ]);
  expect([editor.questions.length, editor.text()]).toEqual([1, "Parent."]);
});

test("any tool's display gives its kind, title, location and diff, and the rest of its input is shown too", async () => {
  const display = { kind: "edit", title: "Save {to}", fields: { to: "path", body: "content" } };
  const save = action(() => "saved", { display, approval: true, input: { type: "object" } });
  const replies = [call("save", { to: "a.txt", body: "new", mode: "777" }), "Done."];
  const on_permission = vi.fn(() => select("allow_once"));
  const { host, editor, id } = await setup({ files: { "a.txt": "old" }, tools: { save }, replies }, { on_permission });
  await editor.prompt(id, "Save.");
  const path = join(host.path, "a.txt");
  const [{ toolCall }] = on_permission.mock.lastCall;
  expect(toolCall).toMatchObject({ kind: "edit", title: "Save a.txt", locations: [{ path }] });
  expect(toolCall.content[0]).toEqual({ type: "diff", path, oldText: "old", newText: "new" });
  expect(shown(toolCall)).toContain('"mode": "777"');
});
