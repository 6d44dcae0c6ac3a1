// @module-tag slow
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect, test } from "vitest";
import {
  button,
  chat,
  choose,
  eventually,
  expect_accessible,
  link,
  message_box,
  said,
  script,
  send,
  title,
  use_console,
} from "../support/index.ts";

const CONFIG = `
sandbox: "@downcity/sandbox-local"
agents:
  fixer:
    name: Fixer
    model: { use: ./model.ts, options: { name: Fixer } }
    plugins:
      - ./release.ts
      - { use: "@downcity/plugin-permissions", options: { rules: [{ deny: { path: "*.pem" } }] } }
  critic:
    model: { use: ./model.ts, options: { name: Critic } }
`;
const app = use_console({ prepare: ({ project }) => writeFileSync(join(project, "downcity.config.yaml"), CONFIG) });
const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";
const DOT = { name: "dot.png", mimeType: "image/png", buffer: Buffer.from(PIXEL, "base64") };
const shell = (cmd) => ({ name: "shell_exec", input: { cmd } });
const ship = (version) => ({ name: "release_ship", input: { version } });
const attach = (page, ...files) => page.locator("input[type=file]").setInputFiles(files);
const statuses = (page) => chat(page).locator(".call-status").allInnerTexts();
const prompts = (page) => chat(page).getByRole("article", { name: "You" }).allTextContents();
const sessions = () => app.served.host.agent("fixer").sessions;
const id_of = (page) => page.url().split("/").at(-1);

/** The page's conversation in another browser. */
async function elsewhere(page) {
  const other = await app.open();
  await link(other, /^Work/).waitFor();
  await other.goto(page.url());
  return other;
}

/** Holds the requests to this path until the function that it returns is called. */
async function hold(page, path) {
  const { promise, resolve } = Promise.withResolvers();
  await page.route(path, (route) => promise.then(() => route.continue()).catch(() => {}));
  return resolve;
}

test("a turn lists its files, shows their diff and is undone, and another browser follows", async () => {
  writeFileSync(join(app.served.project, "cart.js"), "one\ntwo\n");
  const page = await app.open_session();
  await send(page, script({ calls: [shell("sed -i s/two/2/ cart.js; echo new > '购物 车.txt'")] }, "First."));
  await said(page, "Changed 2 files");
  await send(page, script({ calls: [shell("touch later")] }, "Second."));
  await said(page, "Changed 1 file");
  const other = await elsewhere(page);
  const card = page.getByRole("article", { name: "Shown by undo" }).first();
  expect(await card.getByRole("listitem").allInnerTexts()).toEqual(["cart.js +1 −1", '"购物 车.txt" new, +1']);
  await button(card, "Diff").click();
  await eventually(() => card.locator("del, ins").allInnerTexts()).toEqual(["two", "2", "new"]);
  await expect_accessible(page);

  await button(card, "Undo").dblclick({ delay: 300 });
  await said(other, "Undone: the changes to 2 files");
  await card.getByText("Undid").waitFor();
  const files = () => [readFileSync(join(app.served.project, "cart.js"), "utf8"), app.has_file("购物 车.txt")];
  expect([...files(), app.has_file("later")]).toEqual(["one\ntwo\n", false, true]);
  await send(page, "Go on");
  const mine = chat(page).getByRole("article", { name: "You" }).last();
  await eventually(() => mine.innerText()).toMatch(/^Go on\s+With a note: undo\s*$/);
  await button(other, "Redo").click();
  await said(page, "Changed 2 files");
  expect(files()).toEqual(["one\n2\n", true]);
});

test("the model and the mode are the session's, in a fork and in another browser, and a double click forks once", async () => {
  const page = await app.open_session();
  const choice = (at, name) => at.getByLabel(name, { exact: true });
  expect(await choice(page, "Mode").inputValue()).toBe("auto");
  await choice(page, "Model").selectOption({ index: 1 });
  await choice(page, "Mode").selectOption("plan");
  await eventually(() => choice(page, "Mode").inputValue()).toBe("plan");
  await send(page, "Sketch it");
  // The last thing that the model hears is the plugin's reminder.
  const answers = () =>
    chat(page)
      .getByText(/^Critic heard: .*Plan mode is on/s)
      .count();
  await eventually(answers).toBe(1);
  const model = await choice(page, "Model").inputValue();

  const release = await hold(page, "**/fork?*");
  await button(page, "Fork from here").dblclick();
  await button(page, "Fork from here").click();
  release();
  await eventually(() => title(page)).toMatch(/^Fork of/);
  const other = await elsewhere(page);
  await eventually(() => Promise.all(["Model", "Mode"].map((name) => choice(other, name).inputValue()))).toEqual([
    model,
    "plan",
  ]);
  await send(other, "Who answers?");
  await eventually(answers).toBe(2);
  expect((await sessions().list({ search: "Fork of Sketch" })).items).toHaveLength(1);
});

test("a forwarded port is a link to the command's server", async () => {
  const probe = createServer().listen(0, "127.0.0.1");
  await eventually(() => probe.address()).toBeTruthy();
  const { port } = probe.address();
  probe.close();
  const cmd = `node -e "http.createServer((_, answer) => answer.end('Preview')).listen(${port}, () => console.log('up'))"`;
  const page = await app.open_session();
  const input = { action: "start", cmd, ports: [port], wait_for: "up" };
  await send(page, script({ calls: [{ name: "shell_session", input }] }));
  const opened = page.context().waitForEvent("page");
  await link(page, `http://127.0.0.1:${port}`).click();
  await (await opened).getByText("Preview").waitFor();
});

test("Compact during a turn says that it waits, and then that the summary failed", async () => {
  const page = await app.open_session();
  await send(page, "No summary");
  await said(page, "Fixer heard: No summary");
  await send(page, script({ text: ["Busy", "gate:compact"], calls: [shell("true")] }, "Over."));
  await said(page, "Busy");
  await choose(page, "Compact history");
  await page.getByText("The history is summarised after this step.").waitFor();
  app.open_gate("compact");
  await said(page, "Over.");
  const failure = /^The history was not summarised.*would not summarise/;
  await chat(await elsewhere(page))
    .getByText(failure)
    .waitFor();
  expect(await page.getByText(/Summarised here|is summarised/).count()).toBe(0);

  await choose(page, "Compact history");
  await page.getByRole("alert").getByText("would not summarise").waitFor();
  expect(await page.getByText(/Summarised here|Summarising/).count()).toBe(0);
});

test("a draft keeps its attachments through another conversation and a reload, also while it is being sent", async () => {
  const page = await app.open_session();
  await attach(page, DOT, { name: "plan.pdf", mimeType: "application/pdf", buffer: Buffer.from("%PDF-1.4") });
  await message_box(page).fill("Both");
  await link(page, /^Chat/).click();
  await link(page, /^Fixer/).click();
  await page.getByRole("heading", { name: "Ask Fixer" }).waitFor();
  expect(await button(page, "Remove dot.png").count()).toBe(0);
  await page.goBack();
  await page.goBack();
  await page.getByRole("img", { name: "dot.png" }).waitFor();

  const held = Promise.withResolvers();
  await page.route("**/prompt?*", held.resolve, { times: 1 });
  await message_box(page).press("Enter");
  await held.promise;
  await page.getByText("Sending…").waitFor();
  await page.reload();
  await page.getByRole("img", { name: "dot.png" }).waitFor();
  await message_box(page).press("Enter");
  await said(page, "Fixer heard: Both (image/png) (application/pdf)");
});

test("a second Enter sends a second message, in order, and never the first one twice", async () => {
  const page = await app.open_session();
  const release = await hold(page, "**/prompt?*");
  await message_box(page).pressSequentially("one\n\ntwo\nthr");
  release();
  await eventually(() => prompts(page)).toEqual(["one", "two"]);
  expect(await message_box(page).inputValue()).toBe("thr");
});

test("of two 13 MB PDFs the second is refused in plain words, and the first is sent", async () => {
  const page = await app.open_session();
  const pdf = (name) => ({ name, mimeType: "application/pdf", buffer: Buffer.alloc(13e6, "%PDF-1.4 ") });
  await attach(page, pdf("a.pdf"), pdf("b.pdf"));
  await page
    .getByRole("alert")
    .getByText("b.pdf would take this message over 20 MB. Send it in the next one.")
    .waitFor();
  await send(page, "Read");
  await said(page, "Fixer heard: Read (application/pdf)");
});

test("a long approval keeps its buttons in sight, and the call behind it waits", async () => {
  const page = await app.open_session();
  const lines = Array.from({ length: 60 }, (_, n) => `line ${n + 1}`).join("\n");
  await send(page, script({ calls: [ship(lines), shell("true")] }));
  await eventually(() => statuses(page)).toEqual(["Needs approval", "Waiting"]);
  const hint = page.getByText("Scroll to read all of it");
  for (const size of [
    { width: 1200, height: 800 },
    { width: 360, height: 640 },
  ]) {
    await page.setViewportSize(size);
    await hint.waitFor();
    const is_on_top = (element) => {
      const { x, bottom, width } = element.getBoundingClientRect();
      return document.elementFromPoint(x + width / 2, bottom - 2) === element;
    };
    await eventually(() => button(page, "Approve").evaluate(is_on_top)).toBe(true);
  }
  await expect_accessible(page);
  await page.locator(".request-body").press("End");
  await hint.waitFor({ state: "detached" });
});

test("a stopped command keeps its output, and a failed turn its mark, after a later turn and a reload", async () => {
  const page = await app.open_session();
  await send(page, script({ calls: [shell("echo so$((1))far; sleep 600"), shell("true")] }));
  await said(page, "so1far");
  await eventually(() => statuses(page)).toEqual([expect.stringContaining("Running"), "Waiting"]);
  await button(page, "Stop").click();
  await eventually(() => statuses(page)).toEqual(["Stopped", "Not run"]);
  await send(page, script({ status: 400 }));
  const other = await elsewhere(page);
  await button(other, "Continue").waitFor();
  const release = await hold(page, "**/prompt?*");
  await button(page, "Continue").dblclick();
  await button(other, "Continue").click();
  await said(page, "Fixer heard: Continue.");
  const answered = page.waitForResponse("**/prompt?*");
  release();
  await answered;

  await page.reload();
  await chat(page).getByText("so1far").waitFor();
  expect(await statuses(page)).toEqual(["Stopped", "Not run"]);
  const marks = await chat(page).locator(".aside").allInnerTexts();
  expect(marks).toEqual(["Stopped", expect.stringMatching(/^The turn failed.*The provider said no/)]);
  expect((await prompts(page)).slice(2)).toEqual(["Continue."]);
});

test("Archive during a turn asks first, and the archived session is read, found and restored", async () => {
  const page = await app.open_session();
  const session = await sessions().get(id_of(page));
  for (let n = 0; n < 26; n++) await (await session.prompt({ query: `Old ${n}` })).finished;
  await send(page, script({ text: ["Busy", "gate:never"] }));
  await said(page, "Busy");
  const other = await elsewhere(page);
  await said(other, "Busy");
  await choose(page, "Archive");
  await button(page, "Cancel").click();
  expect(await session.active_turn()).toBeDefined();
  await choose(page, "Archive");
  await button(page, "Stop and archive").click();
  await other.getByText("This session is archived.").waitFor();

  await link(page, "Archived sessions").click();
  await link(page.getByRole("main"), /^Old 0/).click();
  await said(page, "Stopped");
  await button(page, "Show earlier (4 messages)").dispatchEvent("click");
  await said(page, "Fixer heard: Old 0");
  expect([await title(page), await message_box(page).count()]).toEqual(["Old 0", 0]);
  await expect_accessible(page);
  await page.getByRole("searchbox").fill("old");
  await link(page.getByRole("region", { name: "Archived" }), /^Old 0/).waitFor();
  await button(page, "Restore").click();
  await link(page.getByRole("region", { name: "Found" }), /^Old 0/).waitFor();
  await send(page, "Back");
  await said(page, "Fixer heard: Back");
});

test("@ completes the project's files at the caret, and leaves out ignored ones", async () => {
  for (const path of ["till/old receipt.txt", "till/Receipts.md", "receipts/a.txt", "secret/receipt"]) {
    mkdirSync(join(app.served.project, path, ".."), { recursive: true });
    writeFileSync(join(app.served.project, path), "");
  }
  writeFileSync(join(app.served.project, ".gitignore"), "secret\n");
  const page = await app.open_session();
  await message_box(page).fill("Read  for me@receipt");
  await page.keyboard.press("Home");
  for (const _ of "Read ") await page.keyboard.press("ArrowRight");
  await page.keyboard.type("@receipt");
  const options = () => page.getByRole("listbox", { name: "Files" }).getByRole("option").allInnerTexts();
  await eventually(options).toEqual(["@till/Receipts.md", '@"till/old receipt.txt"', "@receipts/a.txt"]);
  await expect_accessible(page);
  await page.keyboard.press("ArrowDown");
  await page.keyboard.press("Enter");
  await page.keyboard.type("now \n");
  await said(page, /^Fixer heard: Read @"till\/old receipt.txt" now for me@receipt/);
});

test("the files that a message names are sent with it, each once, unless a rule keeps them from the model", async () => {
  const files = { "list.txt": "milk 牛奶", "dot.png": DOT.buffer, "key.pem": "private" };
  for (const [name, data] of Object.entries(files)) writeFileSync(join(app.served.project, name), data);
  const page = await app.open_session();
  await send(page, "Ask @nobody about @list.txt, @dot.png and @key.pem (@list.txt again)");
  await said(page, /^Fixer heard: Ask/);
  const [{ content }] = await (await sessions().get(id_of(page))).messages();
  expect(content.map(({ type, name }) => name ?? type)).toEqual(["text", "list.txt", "image"]);
  expect(await chat(page).getByRole("article", { name: "Fixer" }).innerText()).toContain("milk 牛奶");
  expect(await title(page)).toMatch(/^Ask @nobody about/);
  expect(await page.getByRole("alert").allInnerTexts()).toEqual([expect.stringMatching(/^key\.pem is not attached\./)]);
  await link(page, /^Chat/).click();
  await eventually(() => page.getByRole("alert").count()).toBe(0);
});

test("a lone image is titled by its reply, a session is renamed, and search finds one past the latest 50", async () => {
  const page = await app.open_session();
  await attach(page, DOT);
  await message_box(page).press("Enter");
  await link(page, /^Fixer heard: \(image\/png\)/).waitFor();
  await choose(page, "Rename");
  await page.keyboard.insertText("Café logo ".padEnd(201, "x"));
  const name = await page.getByLabel("Title", { exact: true }).inputValue();
  await page.keyboard.press("Enter");
  await eventually(() => title(page)).toBe(name);
  expect(name).toBe("Café logo ".padEnd(80, "x"));

  for (let n = 0; n < 51; n++) await sessions().create({ title: `Chore ${n}` });
  const other = await app.open();
  await link(other, /^Work/).click();
  await link(other, /^Chore 50/).waitFor();
  expect(await link(other, /^Café/).count()).toBe(0);
  await other.getByRole("searchbox").fill("LOGO cafe");
  await link(other, /^Café logo/).click();
  await said(other, "Fixer heard: (image/png)");
  await expect_accessible(other);
  await other.getByRole("searchbox").fill("chore");
  await eventually(() => link(other, /^Chore/).count()).toBe(50);
  await button(other, "Show more").click();
  await eventually(() => link(other, /^Chore/).count()).toBe(51);
});

test("a relative link keeps its path, and Back closes a dialog", async () => {
  const page = await app.open_session();
  await send(page, script("See [the cart](src/cart.js#L3), [a.js](a.js) and [`b.js`](b.js)."));
  await said(page, "See the cart (src/cart.js#L3), a.js and b.js.");
  await choose(page, "Delete");
  await page.getByRole("dialog").waitFor();
  await page.goBack();
  await page.getByRole("dialog").waitFor({ state: "detached" });
});

test("a Group's name stops at the 200 characters that the server takes", async () => {
  const page = await app.open();
  await button(page, "New Group").click();
  await page.keyboard.insertText("n".repeat(201));
  expect(await page.getByLabel("Name", { exact: true }).inputValue()).toHaveLength(200);
});
