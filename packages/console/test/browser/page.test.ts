// @module-tag slow
import { once } from "node:events";
import { rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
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

// With the policy off, only the page's own care stands between a reply and the browser.
test.for([false, true])("HTML, script links and remote images stay inert (policy bypassed: %s)", async (bypassCSP) => {
  const requests = [];
  const remote = createServer((request, response) => response.end(String(requests.push(request.url))));
  await once(remote.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => remote.close().closeAllConnections());
  const url = `http://127.0.0.1:${remote.address().port}`;
  const html = `<img src="${url}/tag" onerror="window.ran=1"><script>window.ran=1</script><iframe src="${url}/frame"></iframe>`;
  const markdown = `![pixel](${url}/image) [one](javascript:window.ran=1) [two](JaVa&#x53;cript:window.ran=1) <javascript:window.ran=1> [three](data:text/html,x) [four](#token=x) [site](${url}/site)`;
  const file_path = "<img src=x onerror=window.ran=1>.txt";
  // Both runs share the project, and `write` does not overwrite a file that the session has not read.
  rmSync(join(app.served.project, file_path), { force: true });
  writeFileSync(join(app.served.project, "page.html"), `${html}\n${markdown}`);
  const calls = [
    { name: "write", input: { file_path, content: html } },
    { name: "read", input: { file_path: "page.html" } },
  ];

  const page = await app.open_session({ bypassCSP });
  await send(page, `${html} ${script({ reasoning: markdown, calls }, `${html}\n\nInline ${html}\n\n${markdown}`)}`);
  await button(page, "Fork from here").waitFor();
  await button(page, "Reasoning").click();
  await button(page, /^read page.html/).click();
  await said(page, file_path);
  await chat(page).locator(".call pre", { hasText: html }).waitFor();
  await chat(page)
    .locator(".markdown", { hasText: `Inline ${html}` })
    .waitFor();
  await eventually(() => title(page)).toContain("<img src=");

  expect(await page.locator("body :is(script, iframe, img:not(.brand img))").count()).toBe(0);
  expect(
    await chat(page)
      .locator("a")
      .evaluateAll((all) => all.map((a) => [a.href, a.rel])),
  ).toEqual(Array(2).fill([`${url}/site`, "noopener noreferrer"]));
  expect(await page.evaluate("window.ran")).toBeUndefined();
  expect(requests).toEqual([]);
  // The server would have heard: a link that the user follows does reach it.
  await link(chat(page), "site").first().click();
  await eventually(() => requests[0]).toBe("/site");
});

test("a missing or wrong token asks for the right one", async () => {
  const { origin } = new URL(app.served.address);
  const page = await app.open({ address: origin });
  await page.getByRole("heading", { name: "Connect to Downcity" }).waitFor();
  await page.goto(`${origin}/#token=wrong`);
  await page.getByRole("alert").getByText("did not accept this token").waitFor();
  await expect_accessible(page);
  await page.getByLabel("Address or token").fill(` ${app.served.address} `);
  await page.keyboard.press("Enter");
  await link(page, /^Fixer/).waitFor();
  expect(page.url()).toBe(`${origin}/#/chat`);
});

test("plugins and tools are listed by owner, and decision models apart from text models", async () => {
  const { models } = await app.served.host.info();
  const page = await app.open();
  const names = (region) => page.getByRole("region", { name: region }).locator(".line > code").allInnerTexts();
  await link(page, "Plugins and tools").click();
  await eventually(() => names("Plugin release")).toEqual(["release_ship"]);
  expect(await names("Workspace")).toEqual(expect.arrayContaining(["read", "shell_exec"]));
  await expect_accessible(page);
  await page.getByRole("combobox", { name: "Agent" }).selectOption("critic");
  await eventually(() => names("Plugin release")).toEqual([]);
  await link(page, "Models").click();
  await eventually(() => names("Text models")).toEqual(models.text);
  expect(await names("Decision models")).toEqual(models.decision);
});

test("the keyboard alone reaches a chat, its menu and a dialog, and the theme is kept", async () => {
  const page = await app.open();
  const has_focus = (target) => target.evaluate((element) => element === document.activeElement);
  async function tab_to(target, key = "Tab") {
    for (let presses = 0; presses < 20 && !(await has_focus(target)); presses++) await page.keyboard.press(key);
    await page.keyboard.press("Enter");
  }
  await tab_to(button(page, /^Theme: system/));
  await page.keyboard.press("Enter");
  await tab_to(link(page, /^Delivery/));
  await eventually(() => has_focus(message_box(page))).toBe(true);
  await tab_to(button(page, "Chat menu"), "Shift+Tab");
  for (const key of ["ArrowDown", "Enter"]) await page.keyboard.press(key);
  await page.getByRole("dialog", { name: "New group chat" }).waitFor();
  await page.keyboard.press("Escape");
  await eventually(() => has_focus(button(page, "Chat menu"))).toBe(true);

  await page.reload();
  expect(await page.evaluate("getComputedStyle(document.documentElement).colorScheme")).toBe("dark");
});

test("a phone shows one pane at a time, and nothing is wider than it", async () => {
  const page = await app.open_session({ viewport: { width: 360, height: 700 }, isMobile: true, hasTouch: true });
  expect(await page.getByRole("navigation").isVisible()).toBe(false);
  const wide = "w".repeat(200);
  await message_box(page).fill(
    script({ calls: [{ name: "shell_exec", input: { cmd: `echo ${wide}` } }] }, `|${wide}|\n|-|\n\n    ${wide}`),
  );
  await button(page, "Send").tap();
  await button(page, "Fork from here").waitFor();
  const overflow = (box) => box.scrollWidth - box.clientWidth;
  expect([await chat(page).evaluate(overflow), await page.locator(".panes").evaluate(overflow)]).toEqual([0, 0]);
  await link(page, "Back to the list").tap();
  await page.getByRole("navigation").waitFor();
});

test("a lost server is shown, nothing typed is lost, and the turn that it cut off can be resumed", async () => {
  const page = await app.open_session();
  await send(page, script({ text: ["Cut", "gate:crash", " and mended"] }));
  await said(page, "Cut");
  await app.served.stop("SIGKILL");
  const banner = page.getByText("The server is not answering");
  await banner.waitFor();
  await message_box(page).fill("Typed meanwhile");
  app.open_gate("crash");
  await app.served.start();
  await banner.waitFor({ state: "detached" });
  await button(page, "Resume").click();
  await said(page, "Cut and mended");
  expect(await message_box(page).inputValue()).toBe("Typed meanwhile");

  await app.served.stop();
  await app.served.start("--sign-out");
  await page.getByText("did not accept this token").waitFor();
  await page.goto(app.served.address);
  await link(page, /^Fixer/).waitFor();
});
