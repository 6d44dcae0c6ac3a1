// @module-tag slow
import { cpSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { button, chat, eventually, expect_accessible, link, send, use_console } from "../support/index.ts";

const app = use_console({
  prepare({ project }) {
    rmSync(project, { recursive: true });
    cpSync(join(import.meta.dirname, "../../../../examples/shop"), project, { recursive: true });
  },
});

const is_fixed = () => readFileSync(join(app.served.project, "total.sh"), "utf8").includes("$2 * $3");

test("the demo's fixer uses a subagent, is undone, and asks a question", async () => {
  const page = await app.open();
  await link(page, /^fixer/).click();
  await send(page, "Please fix the failing test.");
  await chat(page).getByText("and the test passes").waitFor();
  await button(page, /Find the cause/)
    .first()
    .waitFor();
  expect(is_fixed()).toBe(true);
  await send(page, "/undo");
  await eventually(is_fixed).toBe(false);

  await send(page, "Add a drink");
  await button(page, "Cocoa").click();
  await chat(page).getByText("Cocoa is on sale now").waitFor();
  expect(app.has_file("drinks/cocoa.csv")).toBe(true);
});

test("the demo's Group says where its own chat works, and leads to one that does the job", async () => {
  const page = await app.open();
  await link(page, /^Delivery/).click();
  await page.getByText("works in a folder of its own").waitFor();
  await send(page, "Please fix the failing test.");
  await chat(page).getByText("Ask me again in the project").waitFor();
  await expect_accessible(page);
  await button(page, "Ask again in shop").click();
  await chat(page).getByText("The test passes, so there is nothing to fix.").waitFor();
  expect(is_fixed()).toBe(true);
  await send(page, "/undo");
  await eventually(is_fixed).toBe(false);
});
