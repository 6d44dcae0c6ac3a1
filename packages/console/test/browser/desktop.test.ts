// @module-tag slow
import { expect, onTestFinished, test } from "vitest";
import { temp_folder } from "../../../../test/support/index.ts";
import { launch_profile } from "../support/chromium.ts";
import { button, eventually, link, said, script, send, use_console } from "../support/index.ts";

const app = use_console();

test("Chromium finds the console installable, and stays signed in when it and the server restart", async () => {
  const folder = temp_folder();
  const { origin } = new URL(app.served.address);
  async function visit(address) {
    const profile = await launch_profile(folder);
    onTestFinished(() => profile.close());
    const page = await profile.newPage();
    await page.goto(address);
    await link(page, /^Fixer/).waitFor();
    return page;
  }
  const first = await visit(app.served.address);
  const devtools = await first.context().newCDPSession(first);
  expect(await devtools.send("Page.getInstallabilityErrors")).toEqual({ installabilityErrors: [] });
  await first.context().close();

  const outdated = app.served.address;
  await app.served.stop();
  await app.served.start();
  const page = await visit(origin);
  await page.goto(outdated);
  await link(page, /^Fixer/).waitFor();
  await button(page, "Sign out").click();
  await page.goto(outdated);
  await page.getByText("did not accept this token").waitFor();
}, 120_000);

test("one notification tells of each turn that ends or waits, unless its conversation is in front of the user", async () => {
  const page = await app.open({ permissions: ["notifications"] });
  const told = [];
  await page.context().exposeFunction("tell", (text) => told.push(text));
  // A headless browser draws no notifications, so the real ones are noted as they are made.
  await page.context().addInitScript(`window.Notification = class extends Notification {
    constructor(title, options) { super(title, options); window.last = this; tell(title + ": " + options.body); }
  }`);
  await link(page, /^Critic/).click();
  await page.reload();
  await send(page, "Watched");
  await said(page, "Critic heard: Watched");
  const other = await app.open_tab(page, new URL("#/work", page.url()).href);
  await button(other, "Turn notifications off").waitFor();

  const session = await app.served.host.agent("fixer").sessions.create({ title: "Release" });
  await session.prompt({ query: script({ calls: [{ name: "release_ship", input: { version: "1" } }] }) });
  await eventually(() => told).toEqual(["Fixer needs approval: Release"]);
  await session.respond({ ...(await session.approvals())[0], approved: true });
  await eventually(() => told).toEqual(["Fixer needs approval: Release", "Fixer has ended its turn: Release"]);

  await page.evaluate("last.dispatchEvent(new Event('click'))");
  await said(page, "Fixer heard the results.");
  await page.close();
  await (await app.served.host.group("delivery").sessions.self()).prompt({ query: "Hello" });
  await eventually(() => told.slice(2)).toEqual(["Delivery has ended its turn: "]);
});
