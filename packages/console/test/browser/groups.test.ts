// @module-tag slow
import { globSync, readFileSync, writeFileSync } from "node:fs";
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

async function open_group_chat() {
  const page = await app.open();
  await link(page, /^Work/).click();
  await button(page, "New group chat").click();
  await button(page, "Start").click();
  await page.getByRole("heading", { name: "Talk to Delivery" }).waitFor();
  return page;
}

test("a Group's own session has its name, its folder and its unread badge under Chat", async () => {
  const page = await app.open();
  await link(page, /^Delivery/).click();
  await eventually(() => title(page)).toBe("Delivery");
  const write = { name: "write", input: { file_path: "own.txt", content: "ours" } };
  await send(page, script({ text: ["Starting", "gate:own"], calls: [write] }));
  await said(page, "Starting");
  await page.reload();
  await said(page, "Starting");
  await link(page, "Work").click();
  app.open_gate("own");

  await link(page, "Chat 1 unread").waitFor();
  expect(readFileSync(join(app.served.home, "groups/delivery/main/own.txt"), "utf8")).toBe("ours");
  await page.getByText("No group chats yet.").waitFor();
  await link(page, "Work").waitFor();
  expect(await page.title()).toBe("(1) Downcity");
  await page.reload();
  await link(page, "Chat 1 unread").click();
  await link(page, /^Delivery.*1 unread$/).click();
  await said(page, "Fixer heard the results.");
  await link(page, "Work").click();
  await page.reload();
  await link(page, "Chat").waitFor();
});

test("a Work group chat is apart from the Group's own, and says who was chosen and why", async () => {
  const page = await open_group_chat();
  await send(page, "Please look");
  await button(page, "Nobody needs to go on").waitFor();
  await button(page, "Chose Fixer").click();
  const cells = (name) => page.getByRole("row", { name }).getByRole("cell").allInnerTexts();
  expect(await cells("Fixer")).toEqual(["0.90", "1.00", expect.stringMatching(/^[01]\.\d\d$/), "Chosen"]);
  expect(await cells("Critic")).toEqual(["0.10", "0.00", expect.stringMatching(/^[01]\.\d\d$/), "Not chosen"]);
  await send(page, "Please answer, @all");
  await button(page, "Chose Fixer and Critic").waitFor();
  await chat(page).getByText("Critic heard: Please answer").waitFor();
  await expect_accessible(page);

  await page
    .getByRole("region", { name: "Group chats" })
    .getByRole("link", { name: /^Please look/ })
    .waitFor();
  const own = await app.served.host.group("delivery").sessions.self();
  expect(JSON.stringify(await own.messages())).not.toContain("Please look");
});

test("a superseded decision is no failure, and a member's approval can be answered", async () => {
  const page = await open_group_chat();
  await send(page, "Decide slowly");
  await eventually(() => app.has_file("decision.reached")).toBe(true);
  await said(page, "Choosing who answers…");
  await send(page, script({ calls: [{ name: "release_ship", input: { version: "9" } }] }));
  await said(page, "Decided again with your newer message");
  await button(page, "Approve").click();
  await said(page, "Fixer heard the results.");
  expect(app.has_file("shipped-9")).toBe(true);
  expect(await page.getByRole("alert").count()).toBe(0);
  expect(await chat(page).innerText()).not.toMatch(/fail|error/i);
});

test("a Group from the config is shown read-only", async () => {
  const page = await app.open();
  await link(page, /^Delivery/).click();
  await button(page, "Chat menu").click();
  expect(await page.getByRole("menuitem", { name: "Delete Group" }).count()).toBe(0);
  await page.getByRole("menuitem", { name: "Group settings" }).click();
  expect(await page.getByLabel("Name").isDisabled()).toBe(true);
  expect(await button(page, "Save").count()).toBe(0);
});

test("a Group is drafted, created, edited and deleted", async () => {
  const { models } = await app.served.host.info();
  const page = await app.open();
  await button(page, "New Group").click();
  const options = (label, group = "") => page.getByLabel(label).locator(`${group} option`).allInnerTexts();
  await page.getByLabel("Name").fill("Nobody");
  await button(page, "Create Group").click();
  await page.getByRole("alert").getByText("Choose at least one member.").waitFor();
  await page.getByText("Draft a team with AI").click();
  expect(await options("Dispatch model", "optgroup:first-of-type")).toHaveLength(models.decision.length);
  expect(await options("Text model for the draft")).toEqual(models.text);
  await page.getByLabel("What should the team do?").fill("Review things");
  await button(page, "Draft").click();
  await eventually(() => page.getByLabel("Name").inputValue()).toBe("Drafted");
  expect(await page.getByRole("checkbox", { name: /Critic/ }).isChecked()).toBe(true);
  await expect_accessible(page);
  await button(page, "Create Group").click();
  await eventually(() => title(page)).toBe("Drafted");
  await send(page, "Please start, @all");
  await button(page, "Nobody needs to go on").waitFor();

  await choose(page, "Group settings");
  await page.getByLabel("Name").fill("发布 Team");
  await page.getByRole("checkbox", { name: /Fixer/ }).check();
  await button(page, "Save").click();
  await eventually(() => title(page)).toBe("发布 Team");
  await page.getByRole("dialog").waitFor({ state: "detached" });
  await send(page, "Please go on, @all");
  await button(page, "Chose Critic and Fixer").waitFor();
  await button(page, "Chose Critic").waitFor();

  await choose(page, "Delete Group");
  await button(page, "Delete").click();
  await link(page, /^发布/).waitFor({ state: "detached" });
  expect((await app.served.host.info()).groups.map((group) => group.id)).toEqual(["delivery"]);
});

test("a Group whose saved model is now a text model asks for a new choice", async () => {
  const { host, project } = app.served;
  const [model] = (await host.info()).models.decision;
  await host.create_group({ name: "Old", members: ["fixer"], model });
  await app.served.stop();
  const rewrite = (from, to, change = (text) => text) =>
    writeFileSync(join(project, to), change(readFileSync(join(project, from), "utf8")));
  rewrite("decision.ts", "judge.ts");
  rewrite("model.ts", "decision.ts");
  rewrite("downcity.config.yaml", "downcity.config.yaml", (text) =>
    text.replace("./decision.ts", "./judge.ts").replace("./model.ts", "./decision.ts"),
  );
  await app.served.start();

  const page = await app.open();
  await link(page, "Old Needs new settings").click();
  await button(page, "Choose a model").click();
  expect(await message_box(page).isDisabled()).toBe(true);
  await page.getByRole("dialog").getByText("which is a text model").waitFor();
  expect(await page.getByLabel("Dispatch model").inputValue()).toBe("");
  await page.getByLabel("Dispatch model").selectOption({ index: 1 });
  await button(page, "Save").click();
  await page.getByRole("dialog").waitFor({ state: "detached" });
  await send(page, "Please speak");
  await chat(page).getByText("Fixer heard: Please speak").waitFor();
});

test("a Work group chat is archived, read, restored and deleted, and stopping its members is asked first", async () => {
  const page = await open_group_chat();
  const id = decodeURIComponent(page.url().split("/").at(-1));
  await send(page, `Shelve me ${script({ calls: [{ name: "release_ship", input: { version: "shelved" } }] })}`);
  await button(page, "Approve").waitFor();
  await choose(page, "Archive");
  await button(page, "Stop and archive").click();
  await link(page, /^Shelve me/).waitFor({ state: "detached" });
  await eventually(() => page.title()).not.toContain("waiting");

  await link(page, "Archived sessions").click();
  await link(page.getByRole("main"), /^Shelve me/).click();
  await chat(page)
    .getByText(/stopped/i)
    .first()
    .waitFor();
  await button(page, "Restore").click();
  await link(page.getByRole("navigation"), /^Shelve me/).waitFor();
  await button(page, "Chose Fixer").waitFor();
  expect(await button(page, "Approve").count()).toBe(0);

  await choose(page, "Delete");
  await button(page, "Delete").click();
  await link(page, /^Shelve me/).waitFor({ state: "detached" });
  expect(globSync(`groups/**/${id}*`, { cwd: app.served.home })).toEqual([]);
  expect(app.has_file("shipped-shelved")).toBe(false);
});

test("earlier pages of a group chat come with their rounds", async () => {
  const session = await app.served.host.group("delivery").sessions.create();
  for (let n = 0; n < 30; n++) {
    await session.prompt({ query: `Round ${n}` });
    await session.idle();
  }
  const page = await app.open();
  await link(page, /^Work/).click();
  await link(page, /^Round 0/).click();
  await button(page, "Show earlier (10 messages)").dispatchEvent("click");
  await eventually(() => button(page, "Chose Fixer").count()).toBe(30);
});
