// @module-tag slow
import { readFileSync, writeFileSync } from "node:fs";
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

const app = use_console();
const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";
const ship = (version) => ({ calls: [{ name: "release_ship", input: { version } }] });

test("an Agent's chat is made by its first message, outlives a reload, stays out of Work and can be cleared", async () => {
  const page = await app.open();
  await link(page, /^Critic/).click();
  await page.getByRole("heading", { name: "Ask Critic" }).waitFor();
  expect(page.url()).not.toContain("token");
  expect((await app.served.host.agent("critic").sessions.list()).items).toEqual([]);

  await send(page, "你好, مرحبا");
  await said(page, "Critic heard: 你好, مرحبا");
  await message_box(page).fill("half a thought");
  await page.reload();
  await said(page, "Critic heard: 你好, مرحبا");
  expect(await message_box(page).inputValue()).toBe("half a thought");
  await link(page, /^Work/).click();
  await page.getByText("No sessions yet.").waitFor();

  await page.goBack();
  await said(page, "Critic heard: 你好, مرحبا");
  await choose(page, "Clear chat");
  await button(page, "Delete").click();
  await page.getByRole("heading", { name: "Ask Critic" }).waitFor();
  await send(page, "Again");
  await said(page, "Critic heard: Again");
});

test("Markdown streams, and a reload in mid-turn loses and repeats nothing", async () => {
  const page = await app.open_session();
  const text = [
    "## Plan\n\nFirst **bold**",
    "gate:stream",
    " half &amp; `a&amp;b` &#38;lt;.\n\n| a |\n|---|\n| cell |\n\n- [x] item",
  ];
  await send(page, script({ reasoning: "Weighing it up.", text }));
  const reply = chat(page).locator(".theirs > .markdown");
  await reply.locator("strong").waitFor();
  await page.reload();
  await eventually(() => reply.innerText()).toBe("Plan\n\nFirst bold");
  await button(page, "Stop").waitFor();

  app.open_gate("stream");
  await button(page, "Fork from here").waitFor();
  expect(await reply.locator("p").allInnerTexts()).toEqual(["First bold half & a&amp;b &lt;."]);
  expect(await reply.getByRole("cell").innerText()).toBe("cell");
  expect(await reply.getByRole("checkbox").isChecked()).toBe(true);
  await button(page, "Reasoning").click();
  await said(page, "Weighing it up.");
});

test("tool calls show diffs, and a command's output while it runs", async () => {
  const page = await app.open_session();
  const cmd = "printf '\\033[31mred %s\\033[0m\\n' 1; until [ -e shell ]; do sleep 0.05; done; echo end 2; exit 3";
  const calls = [
    { name: "write", input: { file_path: "a.sql", content: "-- one\ntwo\n" } },
    { name: "edit", input: { file_path: "a.sql", edits: [{ old_text: "-- one", new_text: "++ uno" }] } },
    { name: "shell_exec", input: { cmd } },
  ];
  await send(page, script({ calls }, "Over."));
  await said(page, "red 1");
  const edit = chat(page).locator(".call", { hasText: "edit a.sql" });
  expect([await edit.locator("del").innerText(), await edit.locator("ins").innerText()]).toEqual(["-- one", "++ uno"]);
  app.open_gate("shell");
  await said(page, "Exit 3");
  await said(page, "red 1 end 2");
  await expect_accessible(page);
  await page.emulateMedia({ colorScheme: "dark" });
  await expect_accessible(page);
});

test("an approval waits through a reload and runs once; a denied call does not run", async () => {
  const page = await app.open_session();
  await send(page, script(ship("1"), ship("2\u202e"), "Over."));
  const card = page.getByRole("region", { name: "Approval for release_ship" });
  await card.waitFor();
  await page.reload();
  await said(page, "Needs approval");
  await expect_accessible(page);
  expect(app.has_file("shipped-1")).toBe(false);
  await button(card, "Approve").click();
  await card.getByText("2\\u202e").waitFor();
  // The second half of a double click lands on the next approval, and must not answer it.
  await button(card, "Approve").dispatchEvent("click", { detail: 2 });
  await button(card, "Deny").click();
  await said(page, "Over.");
  await said(page, "Denied");
  expect(readFileSync(join(app.served.project, "shipped-1"), "utf8")).toBe("once");
  expect(app.has_file("shipped-2\u202e")).toBe(false);
});

test("Always is there only when a plugin offers it, and reaches that plugin", async () => {
  const page = await app.open_session();
  await send(page, script(ship("3"), ship("nightly"), "Over."));
  await button(page, "Deny").waitFor();
  expect(await button(page, "Always").count()).toBe(0);
  await button(page, "Deny").click();
  await page.getByText("nightly releases").waitFor();
  await button(page, "Always").click();
  await said(page, "Over.");
  expect([app.has_file("remembered"), app.has_file("shipped-nightly")]).toEqual([true, true]);
});

test("a message sent during a turn steers it, and Stop ends one", async () => {
  const page = await app.open_session();
  await send(page, script({ text: ["Busy", "gate:steer"] }));
  await said(page, "Busy");
  await send(page, "Turn left");
  await said(page, "Joins after this step");
  app.open_gate("steer");
  await said(page, "Fixer heard: Turn left");

  await send(page, script({ text: ["For ever", "gate:never"] }));
  await said(page, "For ever");
  await button(page, "Stop").click();
  await said(page, "Stopped");
  expect(await page.getByRole("alert").count()).toBe(0);
});

test("a retry and a failure say why, and the turn can be continued", async () => {
  const page = await app.open_session();
  await send(page, script({ status: 429 }));
  await chat(page)
    .getByText(/Retry 1 follows after 45 s.*The provider said no/)
    .waitFor();
  await message_box(page).press("Escape");
  await said(page, "Stopped");
  await send(page, script({ status: 400 }));
  await chat(page)
    .getByRole("alert")
    .getByText(/The turn failed.*The provider said no/)
    .waitFor();
  await button(page, "Continue").click();
  await said(page, "Fixer heard: Continue.");
});

test("Enter does not send during an IME composition, or with Shift", async () => {
  const page = await app.open_session();
  const browser = await page.context().newCDPSession(page);
  await message_box(page).focus();
  await browser.send("Input.imeSetComposition", { text: "nihao", selectionStart: 5, selectionEnd: 5 });
  await browser.send("Input.dispatchKeyEvent", { type: "rawKeyDown", key: "Enter", windowsVirtualKeyCode: 13 });
  await browser.send("Input.insertText", { text: "你好" });
  await browser.send("Input.dispatchKeyEvent", { type: "rawKeyDown", key: "Enter", windowsVirtualKeyCode: 229 });
  await page.keyboard.press("Shift+Enter");
  await page.keyboard.type("x");
  await page.keyboard.press("Enter");
  await button(page, "Fork from here").waitFor();
  expect(await chat(page).getByRole("article", { name: "You" }).allTextContents()).toEqual(["你好\nx"]);
});

test("an image reaches the model, a file that cannot is refused, and the model can be changed", async () => {
  const page = await app.open_session();
  await page.locator("input[type=file]").setInputFiles([
    { name: "a.zip", mimeType: "application/zip", buffer: Buffer.from("PK") },
    { name: "dot.png", mimeType: "image/png", buffer: Buffer.from(PIXEL, "base64") },
  ]);
  await page.getByRole("alert").getByText("a.zip cannot be attached").waitFor();
  await button(page, "Remove dot.png").waitFor();
  await page.getByLabel("Model", { exact: true }).selectOption({ index: 1 });
  await send(page, "Look");
  await said(page, "Critic heard: Look (image/png)");
  await eventually(() =>
    chat(page)
      .locator("img")
      .evaluate((image) => image.naturalWidth),
  ).toBe(1);
  expect(await button(page, "Remove dot.png").count()).toBe(0);
});

test("a file that is dropped on the conversation, or an image that is pasted, reaches the model", async () => {
  const page = await app.open_session({ permissions: ["clipboard-read", "clipboard-write"] });
  const path = join(app.served.project, "报告 1.pdf");
  writeFileSync(path, "%PDF-1.4");
  const browser = await page.context().newCDPSession(page);
  const drag = { x: 700, y: 200, data: { items: [], files: [path], dragOperationsMask: 1 } };
  for (const type of ["dragEnter", "dragOver", "drop"])
    await browser.send("Input.dispatchDragEvent", { type, ...drag });
  await button(page, "Remove 报告 1.pdf").waitFor();

  const paste = async (text) => {
    await page.evaluate(async (text) => {
      const canvas = new OffscreenCanvas(1, 1);
      canvas.getContext("2d");
      const item = { "image/png": await canvas.convertToBlob(), ...(text && { "text/plain": text }) };
      await navigator.clipboard.write([new ClipboardItem(item)]);
    }, text);
    await message_box(page).press("ControlOrMeta+V");
  };
  await paste();
  await button(page, "Remove image.png").waitFor();
  await paste("Cells from a spreadsheet");
  await eventually(() => message_box(page).inputValue()).toBe("Cells from a spreadsheet");
  await message_box(page).press("Enter");
  await said(page, "Fixer heard: Cells from a spreadsheet (application/pdf) (image/png)");
});

test("a session whose id no address can hold does not take the page down", async () => {
  const page = await app.open();
  await page.route("**/v1/agents/fixer/sessions?*", (route) =>
    route.fulfill({ json: { items: [{ id: "\ud800", title: "Odd one", created_at: 1, updated_at: 1 }] } }),
  );
  await page.getByRole("link", { name: /^Work/ }).click();
  await page.getByRole("link", { name: /^Odd one/ }).waitFor();
});

test("a session is forked from a reply, archived and restored", async () => {
  const page = await app.open_session();
  for (const text of ["Trunk", "Branch"]) {
    await send(page, text);
    await said(page, `Fixer heard: ${text}`);
  }
  await choose(page, "Compact history");
  await chat(page).getByText("Summarised here").waitFor();
  const original = page.url();
  await button(page, "Fork from here").first().click();
  await eventually(() => page.url()).not.toBe(original);
  await eventually(() => chat(page).locator(".markdown").allInnerTexts()).toEqual(["Fixer heard: Trunk"]);
  expect(await title(page)).toBe("Fork of Trunk");

  await choose(page, "Archive");
  await link(page, /^Fork of Trunk/).waitFor({ state: "detached" });
  await link(page, "Archived sessions").click();
  await button(page, "Restore").click();
  await page.getByText("Nothing is archived").waitFor();
  await link(page, /^Fork of Trunk/).waitFor();
});

test("scrolling up loads earlier messages and keeps the reader's place", async () => {
  const session = await app.served.host.agent("fixer").sessions.create();
  for (let n = 0; n < 60; n++) await (await session.prompt({ query: `Long ${n}` })).finished;
  const page = await app.open();
  await link(page, /^Work/).click();
  await link(page, /^Long 0/).click();
  await said(page, "Fixer heard: Long 59");
  const first = chat(page).getByText("Long 35", { exact: true });
  const before = await first.evaluate((element) => {
    element.closest("[role=log]").scrollTo(0, 0);
    return element.getBoundingClientRect().y;
  });
  await button(page, "Show earlier (20 messages)").waitFor();
  await eventually(async () => Math.abs((await first.boundingBox()).y - before)).toBeLessThan(2);
  await button(page, "Jump to the latest").click();
  await eventually(() =>
    chat(page).evaluate((box) => box.scrollHeight - box.scrollTop - box.clientHeight),
  ).toBeLessThan(2);
});

test("a message that the server refuses stays in the box", async () => {
  const page = await app.open_session();
  await app.served.host.agent("fixer").sessions.remove(page.url().split("/").at(-1));
  await message_box(page).fill("Keep me");
  await message_box(page).press("Enter");
  await page.getByRole("alert").getByText("Your message was not sent.").waitFor();
  expect(await message_box(page).inputValue()).toBe("Keep me");
});
