// @module-tag slow
import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, beforeEach, expect, onTestFinished, test } from "vitest";
import { create_app } from "../../examples/web-app/server/app.ts";
import { demo_model } from "../../examples/web-app/server/model.ts";
import { launch_chromium } from "../../packages/console/test/support/chromium.ts";
import { gate } from "../../packages/host/test/support/index.ts";
import { front } from "../../packages/server/test/http/support.ts";
import { missing_programs, temp_folder } from "../support/index.ts";

const missing = missing_programs("chromium");
let browser;
beforeEach((context) => context.skip(missing !== undefined, missing));
beforeAll(async () => {
  if (missing) return;
  await promisify(execFile)("npm", ["run", "page"], { cwd: join(import.meta.dirname, "../../examples/web-app") });
  browser = await launch_chromium();
});
afterAll(() => browser?.close());

const eventually = (read) => expect.poll(read, { timeout: 30_000 });
const button = (page, name) => page.getByRole("button", { name, exact: true });
const said = (page) => page.locator("article p").allTextContents();

/** Waits until the page holds these texts, and no answer is coming in. */
async function expect_said(page, ...texts) {
  await eventually(() => said(page)).toEqual(texts);
  await button(page, "Send").waitFor();
}

async function send(page, text) {
  await page.getByLabel("Message", { exact: true }).fill(text);
  await button(page, "Send").click();
}

/** The example on a new data folder. Its long answer waits before the word "Rinse" until `held` opens. */
async function shop() {
  const data_dir = temp_folder();
  const held = gate();
  const model = demo_model(async (word) => word === "Rinse " && held.pass());
  let app = create_app({ model, data_dir });
  const site = await front();
  site.fetch = (request) => app.fetch(request);
  onTestFinished(() => app.close());
  async function restart() {
    await app.close();
    app = create_app({ model, data_dir });
  }
  async function sign_in(user) {
    const context = await browser.newContext({ timezoneId: "Asia/Tokyo" });
    const page = await context.newPage();
    const faults = [];
    page.on("pageerror", (error) => faults.push(error.message));
    onTestFinished(async () => {
      const alerts = await page.getByRole("alert").allTextContents();
      await context.close();
      expect([...faults, ...alerts]).toEqual([]);
    });
    await page.goto(site.url);
    await button(page, `Sign in as ${user}`).click();
    await button(page, "Send").waitFor();
    return page;
  }
  return { model, held, restart, sign_in };
}

const ORDERS = "Order 1001 (Teapot) is delivered.\nOrder 1002 (Oolong tea) is on its way.";
const FIRST_SENTENCE = "Start with fresh, cold water, and heat it until small bubbles rise. ";

test("send: a tool acts for the signed-in user, and another user sees nothing of the chat", async () => {
  const { sign_in } = await shop();
  const alice = await sign_in("alice");
  await send(alice, "Show my orders");
  await expect_said(alice, "Show my orders", ORDERS);
  await alice.getByText("I should look the orders up.").waitFor();
  await alice.getByRole("link", { name: "Show my orders" }).waitFor();

  const bob = await sign_in("bob");
  const path = `/api/chat/${new URL(alice.url()).hash.slice(1)}`;
  const loading = bob.waitForResponse((response) => response.url().endsWith(path));
  await bob.goto(alice.url());
  expect((await loading).status()).toBe(404);
  await send(bob, "My orders, please");
  await expect_said(bob, "My orders, please", "Order 2001 (Coffee grinder) is delivered.");
  await eventually(() => bob.getByRole("link").allTextContents()).toEqual(["My orders, please"]);
  await alice.reload();
  await expect_said(alice, "Show my orders", ORDERS);
});

test("approve: the call waits through a restart and a reload, and a denied one does not run", async () => {
  const { sign_in, restart } = await shop();
  const page = await sign_in("alice");
  await send(page, "Refund 1002");
  await button(page, "Deny").click();
  const denied = [
    "Refund 1002",
    expect.stringContaining("did not approve this call of refund_order, so it did not run."),
  ];
  await expect_said(page, ...denied);

  await send(page, "Refund 1001");
  await button(page, "Approve").waitFor();
  await restart();
  const resumed = page.waitForResponse((response) => response.url().endsWith("/stream"));
  await page.reload();
  await resumed;
  await button(page, "Approve").click();
  await expect_said(page, ...denied, "Refund 1001", "Order 1001 (Teapot) is refunded.");
  expect(await page.locator(".tool small").allTextContents()).toEqual(["denied", "done"]);
});

test("edit and regenerate keep the chat's address, and a reload shows the same", async () => {
  const { sign_in } = await shop();
  const page = await sign_in("alice");
  await send(page, "Hello");
  await expect_said(page, "Hello", "Hello! I can list your orders or refund one.");
  const address = page.url();
  await button(page, "Regenerate").click();
  await expect_said(page, "Hello", "Hi there! Ask me about an order or a delivery.");

  await button(page, "Edit").click();
  await page.getByLabel("Edited message").fill("Any orders?");
  await button(page, "Save").click();
  await expect_said(page, "Any orders?", ORDERS);
  await page.reload();
  await expect_said(page, "Any orders?", ORDERS);
  expect(page.url()).toBe(address);
  await eventually(() => page.getByRole("link").count()).toBe(1);
});

test("stop ends the turn in the server, and what was written stays", async () => {
  const { sign_in, model } = await shop();
  const page = await sign_in("alice");
  await send(page, "How do I brew tea?");
  await page.getByText(FIRST_SENTENCE).waitFor();
  await button(page, "Stop").click();
  await page.getByText("Stopped").waitFor();
  expect(model.requests[0].abortSignal.aborted).toBe(true);
  await page.reload();
  await expect_said(page, "How do I brew tea?", FIRST_SENTENCE);
});

test("a reload in mid-turn joins the turn, with no gap and nothing twice", async () => {
  const { sign_in, model, held } = await shop();
  const page = await sign_in("alice");
  await send(page, "How do I brew tea?");
  await held.reached;
  await page.reload();
  await button(page, "Stop").waitFor();
  await eventually(() => said(page)).toEqual(["How do I brew tea?", FIRST_SENTENCE]);
  held.open();
  await expect_said(page, "How do I brew tea?", expect.stringMatching(`^${FIRST_SENTENCE}Rinse .* Enjoy your tea.$`));
  expect(model.requests).toHaveLength(1);
});

test("the browser answers a tool with no execute, and sends a file", async () => {
  const { sign_in, model } = await shop();
  const page = await sign_in("bob");
  const file = { name: "note.txt", mimeType: "text/plain", buffer: Buffer.from("Ring twice.") };
  await page.getByLabel("Attach files").setInputFiles(file);
  await send(page, "When do you deliver?");
  await expect_said(page, "When do you deliver?", "We deliver from 9 to 17 in your time zone, Asia/Tokyo.");
  expect(JSON.stringify(model.requests[0].prompt)).toContain("Ring twice.");
});
