// @module-tag slow
import { expect, test } from "vitest";
import {
  button,
  chat,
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

const app = use_console();
const region = (page, name) => page.getByRole("region", { name });
const status = (page) => page.getByRole("status", { name: "Status" });
const options = (page) => page.getByRole("listbox").locator("b").allInnerTexts();
const typed = (page) => message_box(page).inputValue();
const call = (name, input) => ({ calls: [{ name, input }] });
const session_of = (page) => app.served.host.agent("fixer").sessions.get(page.url().split("/").at(-1));

test("the checklist's command, questions and panel work through a reload and a restart", async () => {
  const page = await app.open_session();
  await message_box(page).fill("/");
  await eventually(() => options(page)).toEqual(["/check", "/order", "/post", "/rename"]);
  await expect_accessible(page);
  for (const key of ["ArrowUp", "ArrowDown", "Tab", "Enter"]) await page.keyboard.press(key);
  await region(page, "What is to be done?").getByLabel("Your answer").fill("买 milk");
  await page.keyboard.press("Enter");
  await region(page, 'When should "买 milk" be done?').waitFor();
  await eventually(() => message_box(page).evaluate((box) => box === document.activeElement)).toBe(true);
  await button(page, "later").click();
  await said(page, "Added: 买 milk");
  await status(page).getByText("1 open").waitFor();

  await send(page, "/check bread");
  await button(page, "now").waitFor();
  await app.served.stop("SIGKILL");
  await app.served.start();
  await page.reload();
  await button(page, "now").click();
  await chat(page)
    .getByRole("article", { name: "Sent by the plugin checklist" })
    .getByText("tick it off: bread")
    .waitFor();
  await said(page, "Fixer heard: Do this, and tick it off: bread");

  await send(page, script(call("checklist_tick", { text: "bread" }), "Ticked."));
  await said(page, "Tick off bread");
  await region(page, 'Is "bread" done?').waitFor();
  await app.served.stop("SIGKILL");
  await app.served.start();
  await page.reload();
  await region(page, 'Is "bread" done?').getByRole("checkbox", { name: "done" }).check();
  expect(await button(page, "Resume").count()).toBe(0);
  await expect_accessible(page);
  await button(page, "Answer").click();
  await said(page, "Ticked.");
  await page.reload();
  const panels = region(page, "Panels");
  await eventually(() => panels.getByRole("listitem").allInnerTexts()).toEqual(["买 milk (later)", "bread (now)"]);
  expect(await panels.getByRole("checkbox").evaluateAll((all) => all.map((box) => box.checked))).toEqual([false, true]);
  await status(page).getByText("1 open").waitFor();

  const boxes = () => Promise.all([chat(page).boundingBox(), panels.boundingBox()]);
  const [thread, beside] = await boxes();
  expect(beside.x).toBeGreaterThanOrEqual(thread.x + thread.width);
  await page.setViewportSize({ width: 360, height: 700 });
  const [narrow, below] = await boxes();
  expect(below.y).toBeGreaterThanOrEqual(narrow.y + narrow.height);
});

test("a form keeps an answer that does not fit, and a question goes when another tab declines it", async () => {
  const page = await app.open_session();
  await message_box(page).fill("/or");
  await page.getByRole("option", { name: /order/ }).click();
  await page.keyboard.press("Enter");
  const form = region(page, "What will it be?");
  await form.getByLabel("name").fill("Ann");
  await form.getByLabel("count").fill("0");
  await form.getByLabel("size").selectOption("large");
  await form.getByLabel("tags").fill("[oops");
  await button(form, "Answer").click();
  await form.getByRole("alert").getByText('"tags" is not valid JSON').waitFor();
  await form.getByLabel("tags").fill('["a"]');
  await button(form, "Answer").click();
  await form
    .getByRole("alert")
    .getByText(/count.*INVALID_ANSWER/)
    .waitFor();
  await expect_accessible(page);
  await form.getByLabel("count").fill("2");
  await page.keyboard.press("Enter");
  await said(page, '{"name":"Ann","count":2,"size":"large","wrapped":false,"tags":["a"]}');

  await send(page, "/order");
  const other = await app.open();
  await link(other, /^Work/).waitFor();
  await other.goto(page.url());
  await form.waitFor();
  await button(other, "Decline").click();
  await form.waitFor({ state: "detached" });
  await button(page, "Stop").waitFor({ state: "detached" });
  expect(await page.getByRole("alert").count()).toBe(0);
});

test("a command that fails loses no text, Stop ends those that wait, and a path is a message", async () => {
  const page = await app.open_session();
  await message_box(page).fill("/post nowhere Keep me");
  await page.keyboard.press("Enter");
  await page
    .getByRole("alert")
    .getByText(/Keep me failed.*place/)
    .waitFor();
  await eventually(() => typed(page)).toBe("/post nowhere Keep me");

  for (const item of "abcdefg") await send(page, `/check ${item}`);
  await eventually(() => button(page, "later").count()).toBe(7);
  await button(page, "Stop").click();
  await eventually(() => button(page, "later").count()).toBe(0);
  await send(page, "/etc/hosts is wrong");
  await said(page, "Fixer heard: /etc/hosts is wrong");
  expect(await page.getByRole("alert").count()).toBe(0);
});

test("what is shown keeps its place and stays text, and the title and model are the session's", async () => {
  const page = await app.open_session();
  const html = '<img src="x" onerror="window.ran=1">';
  await send(page, "One");
  await said(page, "Fixer heard: One");
  for (const place of ["message", "panel", "status"]) await send(page, `/post ${place} **Old** ${html}`);
  await eventually(() => page.getByText(`Old ${html}`).count()).toBe(3);
  await send(page, "Two");
  await said(page, "Fixer heard: Two");
  await send(page, "/post message New");
  await send(page, "/post panel");
  await region(page, "Panels").waitFor({ state: "detached" });
  await send(page, "/rename Better");
  await eventually(() => title(page)).toBe("Better");
  await page.reload();
  await eventually(() => chat(page).locator("article p").allInnerTexts()).toEqual([
    "One",
    "Fixer heard: One",
    "New",
    "Two",
    "Fixer heard: Two",
  ]);
  expect(await page.locator("main img").count()).toBe(0);

  const session = await session_of(page);
  const [first, second] = (await app.served.host.info()).models.text;
  const model = page.getByLabel("Model", { exact: true });
  await model.selectOption(second);
  await eventually(async () => (await session.info()).model).toBe(second);
  await eventually(() => model.inputValue()).toBe(second);
  await session.set({ model: first });
  await eventually(() => model.inputValue()).toBe(first);
});

test("a plugin's tool is drawn from its display, and the model is told why it was denied", async () => {
  const page = await app.open_session();
  const changes = [{ old_text: "Helo", new_text: "Hello" }];
  const patch = (name) => call("desk_patch", { page: name, changes, publish: "make site" });
  await send(page, script(patch("home"), patch("about"), "Over."));
  const card = region(page, "Approval for desk_patch");
  await card.locator("ins").getByText("Hello").waitFor();
  expect(await card.locator("[data-holds=command]").innerText()).toBe("make site");
  await card.getByLabel("Reason to deny").fill("Not that page");
  await page.keyboard.press("Enter");
  await card.getByText("about").waitFor();
  await button(card, "Approve").click();
  await said(page, "Over.");
  expect(await chat(page).locator(".call", { hasText: "Page about" }).locator("del").innerText()).toBe("Helo");
  const denial = (await (await session_of(page)).messages()).find(({ error }) => error);
  expect(denial.output).toContain("Not that page");
});

test("children's work is shown in the parent, where their approvals and questions are answered", async () => {
  const page = await app.open_session();
  const delegate = (title, ...steps) => call("desk_delegate", { title, task: script(...steps) });
  const grandchild = delegate("Checker", call("checklist_tick", { text: "notes" }), "Checked.");
  await send(
    page,
    script(delegate("Shipper", call("release_ship", { version: "7" }), grandchild, "Shipped."), "Over."),
  );
  const child = region(page, "Child session Shipper");
  await child.getByText("Needs approval").waitFor();
  await page.reload();
  const card = region(page, "Approval for release_ship");
  await card.getByText("Shipper (child session)").waitFor();
  await child.getByText("Needs approval").waitFor();
  await expect_accessible(page);
  await button(card, "Approve").click();
  await region(child, "Child session Checker").getByText("Tick off notes").waitFor();
  await button(region(page, 'Is "notes" done?'), "Answer").click();
  await said(page, "Over.");
  expect(app.has_file("shipped-7")).toBe(true);

  await button(child, "Shipper Ended").click();
  await child.getByText("Shipped.", { exact: true }).waitFor();
  await link(child, "Open this session").click();
  await eventually(() => title(page)).toBe("Shipper");
});

test("a Group's member runs a command, asks and shows a panel", async () => {
  const page = await app.open();
  await link(page, /^Delivery/).click();
  await message_box(page).fill("/ch");
  await eventually(() => options(page)).toEqual(["/critic:check", "/fixer:check"]);
  await message_box(page).fill("/check tests");
  await page.keyboard.press("Enter");
  await page.getByRole("alert").getByText("/fixer:check and /critic:check").waitFor();
  await eventually(() => typed(page)).toBe("/check tests");
  await send(page, "/critic:check docs");
  await button(page, "later").click();
  await said(page, "Added: docs");
  await send(page, "/fixer:check tests");
  await button(page, "now").click();
  await said(page, "Fixer heard: Do this, and tick it off: tests");
  await said(page, "Sent by a command of Fixer");
  await send(page, "/post message Between");
  await said(page, "Between");

  await send(page, script(call("checklist_tick", { text: "tests" }), "Ticked."));
  await said(page, "Tick off tests");
  await link(page, /^Delivery Needs an answer/).waitFor();
  await page.reload();
  const form = region(page, 'Is "tests" done?');
  await form.getByText("Fixer asks").waitFor();
  await expect_accessible(page);
  await form.getByRole("checkbox").check();
  await button(form, "Answer").click();
  await said(page, "Ticked.");
  const panel = (name) =>
    region(page, "Panels")
      .getByRole("group")
      .filter({ hasText: `${name} · checklist` });
  await eventually(() => panel("Fixer").getByRole("checkbox").isChecked()).toBe(true);
  expect(await panel("Critic").getByRole("listitem").innerText()).toBe("docs (later)");
  expect(await chat(page).innerText()).toMatch(/Fixer heard: Do this.*Between.*Ticked\.\n/s);
});
