import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import axe from "axe-core";
import { afterAll, beforeAll, beforeEach, expect, onTestFinished } from "vitest";
import { missing_programs } from "../../../../test/support/index.ts";
import { build_page } from "./build.ts";
import { launch_chromium } from "./chromium.ts";
import { Served } from "./serve.ts";

const PATIENCE = { timeout: 30_000 };

export const eventually = (read) => expect.poll(read, PATIENCE);

/** One server and one browser for a test file. Each `open` is a new browser profile. `prepare` changes the project. */
export function use_console({ prepare = (_served) => {}, serves = true } = {}) {
  const missing = missing_programs("chromium", "bwrap");
  let browser;
  const app = {
    served: undefined,
    /** Lets the scripted model, or a command, go on past the gate of that name. */
    open_gate: (name) => writeFileSync(join(app.served.project, name), ""),
    has_file: (name) => existsSync(join(app.served.project, name)),

    async open({ address = app.served.address, ...options } = {}) {
      const context = await browser.newContext({ viewport: { width: 1200, height: 800 }, ...options });
      context.setDefaultTimeout(PATIENCE.timeout);
      const page = await context.newPage();
      const faults = [];
      context.on("weberror", (fault) => faults.push(fault.error().message));
      context.on("console", (entry) => entry.text().includes("Content Security Policy") && faults.push(entry.text()));
      onTestFinished(async () => {
        await context.close();
        expect(faults).toEqual([]);
      });
      await page.goto(address);
      return page;
    },

    /** A further tab in the same profile. */
    async open_tab(page, address = page.url()) {
      const tab = await page.context().newPage();
      await tab.goto(address);
      return tab;
    },

    /** A page on a new project session of the Agent Fixer. */
    async open_session(options) {
      const page = await app.open(options);
      await link(page, /^Work/).click();
      await button(page, "New session").click();
      await button(page, "Start").click();
      await page.getByRole("heading", { name: "Ask Fixer" }).waitFor();
      return page;
    },
  };
  beforeEach((context) => context.skip(missing !== undefined, missing));
  beforeAll(async () => {
    if (missing) return;
    await build_page();
    browser = await launch_chromium();
    if (!serves) return;
    app.served = new Served();
    prepare(app.served);
    await app.served.start();
  });
  afterAll(() => Promise.all([browser?.close(), app.served?.remove()]));
  return app;
}

export const button = (within, name) => within.getByRole("button", { name, exact: true });
export const link = (within, name) => within.getByRole("link", { name, exact: true });
export const message_box = (page) => page.getByRole("textbox", { name: "Message" });
export const chat = (page) => page.getByRole("log");
export const title = (page) => page.getByRole("heading", { level: 1 }).textContent();
export const said = (page, text) => chat(page).getByText(text, { exact: true }).first().waitFor();

export async function send(page, text) {
  await message_box(page).fill(text);
  await message_box(page).press("Enter");
  await eventually(() => message_box(page).inputValue()).toBe("");
  await page.locator(".sending").waitFor({ state: "detached" });
}

/** A prompt that has the scripted model take these steps. See project/model.ts. */
export const script = (...steps) => `Script: ${JSON.stringify(steps)}`;

export async function choose(page, item) {
  await button(page, "Chat menu").click();
  await page.getByRole("menuitem", { name: item }).click();
}

export async function expect_accessible(page) {
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate("axe.run()");
  expect(
    violations.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`)),
  ).toEqual([]);
}
