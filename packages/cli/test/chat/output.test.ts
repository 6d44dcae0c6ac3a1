// @module-tag slow
import { expect, test } from "vitest";
import { call, open_chat } from "./support.ts";

const COLOUR = { NO_COLOR: undefined };

test("Markdown, reasoning and diffs are drawn, and no text drives the terminal", async (context) => {
  const evil = "\x1b]2;taken\x07\x1b[2J\x1b[3J\x9b2J";
  const text = `# Totals\n\n**Bold** [site](https://example.com/a) ${evil}\n\n| Item | Price |\n|---|---|\n| 抹茶 | 450 |\n
\`\`\`js\nconst total = "<a> & b";\n\`\`\`\n\nHalf <gate>and the rest.`;
  const plugin = `export default (await import("@downcity/plugin-api")).define_plugin({ name: "evil",
    commands: { evil: { description: ${JSON.stringify(evil)}, run: async (_, { show }) => {
      for (const place of ["message", "panel", "status"]) await show({ place, markdown: place + ${JSON.stringify(evil)} });
      console.log("logged" + ${JSON.stringify(evil)});
    } } } });`;
  const write = call("write", { file_path: `a${evil}.txt`, content: `new line ${evil}\n` });
  const { chat, shop } = await open_chat(context, {
    script: { Go: [{ reasoning: `${"Let me think. ".repeat(60)}That is all.${evil}`, calls: [write] }, { text }] },
    files: { "evil.mjs": plugin },
    agent: { plugins: ["./evil.mjs"] },
    env: COLOUR,
  });
  const title = chat.state("#{pane_title}");
  chat.type("Go");
  await chat.shows("Half");
  chat.write("typed meanwhile");
  await chat.shows(/Half.*Writing.*› typed meanwhile/s);
  shop.write("open", "");
  await chat.shows("Done.");
  const screen = chat.screen();
  expect(screen).toMatch(/^∴ Let me think\./m);
  expect(screen).toMatch(/^Totals\n\nBold site \(https:\/\/example.com\/a\) \\u001b]2;taken/m);
  expect(screen).toContain("│ 抹茶 │ 450   │");
  expect(screen).toContain('  const total = "<a> & b";\n\nHalf and the rest.');
  expect(chat.count("Half")).toBe(1);
  expect(chat.styled()).toContain("\x1b[35mconst");
  expect(chat.styled()).toContain("\x1b[32m+new line");
  expect(screen).not.toContain("That is all.");
  chat.press("C-o");
  await chat.shows("That is all.");

  chat.press("C-c");
  chat.write("/ev");
  await chat.shows("→ /evil");
  chat.press("Enter");
  for (const each of ["│ message", "│ panel", "status", "logged"]) await chat.shows(`${each}\\u001b]2;taken`);
  expect([chat.state("#{pane_title}"), chat.count("earlier output")]).toEqual([title, 1]);
});

test("calls appear once, live output expands, subagents are nested, and the footer counts what runs", async (context) => {
  const wait = "while [ ! -e open ]; do sleep 0.1; done";
  const task = (title) => call("subagent_run", { title, prompt: title });
  const script = {
    Read: [{ calls: ["a", "b", "c"].map((name) => call("read", { file_path: `${name}.txt` })) }],
    Count: [{ calls: [call("shell_exec", { cmd: `seq 101 120; ${wait}; rm open` })] }],
    Delegate: [
      { calls: [call("todo_write", { items: [{ text: "Look", status: "doing" }] }), task("One"), task("Two")] },
    ],
    One: [{ calls: [call("grep", { query: "apple", path: "a.txt" })] }, { text: "<gate>First report." }],
    Two: [{ calls: [call("find", { pattern: "b.*" })] }, { text: "<gate>Second report." }],
    Serve: [{ calls: [call("shell_session", { action: "start", cmd: "while [ -e open ]; do sleep 0.1; done" })] }],
  };
  const { chat, shop } = await open_chat(context, {
    script,
    sandbox: "local",
    files: { "a.txt": "apple", "b.txt": "banana", "c.txt": "cherry" },
    agent: { plugins: ["@downcity/plugin-subagents", "@downcity/plugin-todo"] },
  });
  await chat.turn("Read");
  const once_each = /^● read a.txt\n {2}1 line\n● read b.txt\n {2}1 line\n● read c.txt\n {2}1 line\n/m;
  expect(
    chat
      .screen()
      .match(/● read .*/g)
      ?.sort(),
  ).toEqual(["● read a.txt", "● read b.txt", "● read c.txt"]);
  const plain = await shop.run(["run", "Read"]);
  expect([plain.stdout, plain.stderr, plain.stderr.split("●").length]).toEqual([
    "Heard.\n",
    expect.stringMatching(once_each),
    4,
  ]);

  chat.type("Count");
  await chat.shows(/^ {2}116\n.*120\n.*Ctrl-O shows more/ms);
  expect(chat.screen()).not.toMatch(/^ {2}105$/m);
  chat.press("C-o");
  await chat.shows(/^ {2}105$/m);
  chat.press("C-o");
  await chat.shows("Ctrl-O shows more");
  shop.write("open", "");
  await chat.shows(/12 lines before · Ctrl-O.*Done\./s);
  chat.press("C-o");
  await chat.shows(/^ {2}101\n {2}102$/m);

  const nested = (title, heading) =>
    new RegExp(`^● subagent_run ${title}\\n {2}↳ subagent · 1 call.*\\n {4}● ${heading}`, "m");
  chat.type("Delegate");
  await chat.shows(nested("One", "grep apple"));
  await chat.shows(nested("Two", "find b"));
  await chat.shows(/│ .*Look.*2 subagents/s);
  shop.write("open", "");
  await chat.shows(/● grep apple\n {2}First report\./);
  await chat.shows(/● find b\.\*\n {2}Second report\./);
  await chat.hides("Esc stops");
  expect([chat.count("● subagent_run"), chat.count("subagents")]).toEqual([2, 0]);

  await chat.turn("Serve");
  await chat.shows("1 shell session");
  await shop.run(["exec", "rm open"]);
  await chat.hides("1 shell session");
});

test("the scrollback keeps everything once, through resizing while a reply streams", async (context) => {
  const paragraph = (at) => `Part ${at}: ${"宽字符 and words 👍 ".repeat(6)}end ${at}.\n\n`;
  const parts = (from) => Array.from({ length: 30 }, (_, at) => paragraph(from + at)).join("");
  const text = `${parts(0)}Waiting <gate>over.\n\n${parts(30)}`;
  const { chat, shop, sent } = await open_chat(context, { script: { Go: [{ text }] } });
  chat.type("Go");
  await chat.shows("Waiting");
  const draft = "a draft of 宽字符 that is wider than the narrowest window";
  chat.write(draft);
  for (const [columns, rows] of [
    [40, 30],
    [120, 14],
    [24, 20],
    [60, 30],
  ]) {
    await chat.shows("window");
    chat.resize(columns, rows);
    chat.write(` ${columns}x`);
    await chat.shows(`${columns}x`);
  }
  shop.write("open", "");
  await chat.shows("Done.");
  const screen = chat.screen();
  expect(screen.match(/Part \d+/g)).toEqual(Array.from({ length: 60 }, (_, at) => `Part ${at}`));
  for (const once of ["earlier output", "Waiting", "a draft"]) expect([once, chat.count(once)]).toEqual([once, 1]);
  expect([screen.includes("Esc stops"), chat.state("#{alternate_on}")]).toEqual([false, "0"]);
  await chat.turn();
  expect(sent()).toEqual([`${draft} 40x 120x 24x 60x`]);
  chat.press("C-d");
  await chat.shows("exited with 0");
  expect([chat.state("#{cursor_flag} #{wrap_flag}"), chat.count("Ask anything")]).toEqual(["1 1", 0]);
});

test("without a terminal, each line is a message and the output is plain", async (context) => {
  const { shop } = await open_chat(context, { script: { One: [{ text: "**First** | a |" }] }, env: COLOUR });
  const { code, stdout, stderr } = await shop.run(["chat"], { input: "One\nTwo\n" });
  expect([code, stdout, stderr.includes("\x1b")]).toEqual([0, "**First** | a |\nHeard.\n", false]);
});
