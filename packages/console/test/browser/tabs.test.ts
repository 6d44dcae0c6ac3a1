// @module-tag slow
import { expect, test } from "vitest";
import {
  button,
  chat,
  choose,
  eventually,
  expect_accessible,
  link,
  said,
  script,
  send,
  title,
  use_console,
} from "../support/index.ts";

const app = use_console();

const ship = (version) => script({ calls: [{ name: "release_ship", input: { version } }] });

async function address_of(kind, owner, id) {
  const { workspaces } = await app.served.host[kind](owner).info();
  return new URL(`#/work/${kind}/${owner}/${workspaces[0].id}/${id}`, app.served.address).href;
}

test("eight conversations stream in eight tabs, and more commands wait than a browser has connections", async () => {
  const tabs = [await app.open({ reducedMotion: "reduce" })];
  await link(tabs[0], /^Fixer/).waitFor();
  for (let n = 0; n < 8; n++) {
    const session = await app.served.host.agent("fixer").sessions.create();
    await session.prompt({ query: script({ text: [`Begun ${n}`, "gate:tabs", " and ended"] }) });
    tabs.push(await app.open_tab(tabs[0], await address_of("agent", "fixer", session.id)));
    await said(tabs.at(-1), `Begun ${n}`);
  }
  // The tab that started the shared worker is not needed.
  await tabs.shift().close();
  app.open_gate("tabs");
  for (const [n, tab] of tabs.entries()) {
    await said(tab, `Begun ${n} and ended`);
    await send(tab, "/order");
    await button(tab, "Decline").waitFor();
  }
  await eventually(() => tabs[0].title()).toContain("8 waiting");
  for (const tab of tabs) await button(tab, "Decline").click();
  await eventually(() => tabs[0].title()).not.toContain("waiting");
}, 180_000);

test("a chat that is cleared in one tab is cleared in the other, and takes its next message", async () => {
  const first = await app.open();
  await link(first, /^Critic/).click();
  await send(first, "Before");
  const second = await app.open_tab(first);
  await said(second, "Critic heard: Before");
  await choose(first, "Clear chat");
  await button(first, "Delete").click();
  await second.getByRole("heading", { name: "Ask Critic" }).waitFor();
  await send(second, "After");
  for (const tab of [first, second]) {
    await said(tab, "Critic heard: After");
    expect(await chat(tab).innerText()).not.toContain("Before");
    expect(await tab.getByRole("alert").count()).toBe(0);
  }
});

test("Group settings that are saved from two tabs keep both edits, and a clash is asked about", async () => {
  const { host } = app.served;
  const { id } = await host.create_group({ name: "Pair", members: ["fixer"], model: "./decision.ts" });
  const first = await app.open();
  await link(first, /^Pair/).click();
  const second = await app.open_tab(first);
  async function edit_both(...edits) {
    for (const [index, tab] of [first, second].entries()) {
      await choose(tab, "Group settings");
      await tab.getByLabel(edits[index][0]).fill(edits[index][1]);
    }
    await button(first, "Save").click();
    await first.getByRole("dialog").waitFor({ state: "detached" });
    await button(second, "Save").click();
  }
  await edit_both(["Name", "Renamed"], ["Round limit", "7"]);
  await eventually(() => host.group(id).info()).toMatchObject({ name: "Renamed", max_rounds: 7 });

  await edit_both(["Name", "One"], ["Name", "Two"]);
  await second.getByRole("alert").getByText("Name changed elsewhere").waitFor();
  expect((await host.group(id).info()).name).toBe("One");
  await button(second, "Save").click();
  for (const tab of [first, second]) await eventually(() => title(tab)).toBe("Two");
  await host.group(id).remove();
});

test("what waits is marked in the list, the tab and the title, however old, and after a restart", async () => {
  const [{ sessions }, { sessions: chats }] = [app.served.host.agent("fixer"), app.served.host.group("delivery")];
  const [session, old_chat] = [await sessions.create({ title: "Old session" }), await chats.create()];
  await session.prompt({ query: ship("old") });
  await old_chat.prompt({ query: `Old chat ${ship("older")}` });
  for (const each of [session, old_chat]) await eventually(() => each.approvals()).toHaveLength(1);
  for (let n = 0; n < 51; n++) await Promise.all([sessions.create(), chats.create()]);
  await app.served.stop();
  await app.served.start();

  const page = await app.open();
  await link(page, /^Work 2 waiting/).click();
  expect(await page.title()).toMatch(/^\(2 waiting/);
  await expect_accessible(page);
  await link(page, /^Old chat.*Needs approval/).click();
  await button(page, "Approve").click();
  await link(page, /^Work 1 waiting/).waitFor();
  await link(page, /^Old session.*Needs approval/).click();
  await button(page, "Approve").click();
  await eventually(() => page.title()).not.toContain("waiting");

  const own = await sessions.create({ id: "chat" });
  await own.prompt({ query: ship("new") });
  await link(page, /^Chat 1 waiting/).click();
  await link(page, /^Fixer Needs approval/).waitFor();
  await own.stop();
}, 120_000);
