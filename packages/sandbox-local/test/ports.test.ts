// @module-tag slow
import { once } from "node:events";
import { createRequire } from "node:module";
import { connect } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { launch_chromium } from "../../console/test/support/chromium.ts";
import { start_trial } from "../../workspace/test/support/shell.ts";
import { LocalSandbox } from "../src/index.ts";
import { needs } from "./support.ts";

needs("chromium");

const VITE = join(createRequire(import.meta.url).resolve("vite/package.json"), "..");
const PORT = 25173;

test("a Vite server opens in Chromium, with its WebSocket, and only at 127.0.0.1", async () => {
  const trial = start_trial(() => new LocalSandbox({ read_paths: [join(VITE, "..")] }));
  const page_saying = (text) => ({ "main.js": `document.body.textContent = "${text}"; import.meta.hot.accept();` });
  trial.write({ "index.html": '<body><script type="module" src="/main.js"></script>', ...page_saying("First") });
  const shell = await trial.enter();
  const cmd = `node ${VITE}/bin/vite.js --port ${PORT} --strictPort`;
  const { urls } = await shell.session({ action: "start", cmd, ports: [PORT], wait_for: "Local:" });

  const browser = await launch_chromium();
  onTestFinished(() => browser.close());
  const page = await browser.newPage();
  const connected = page.waitForEvent("console", (message) => message.text().includes("[vite] connected"));
  await page.goto(urls[0]);
  await Promise.all([connected, page.getByText("First").waitFor()]);
  await shell.ok("sed -i s/First/Second/ main.js");
  await page.getByText("Second").waitFor();

  await expect(once(connect(PORT, "127.0.0.2"), "connect")).rejects.toMatchObject({ code: "ECONNREFUSED" });
  await expect(shell.session({ action: "start", cmd, ports: [PORT] })).rejects.toThrow(`Port ${PORT} is in use`);
});

test("a server at ::1 is reached, and a port with no server hangs up", async () => {
  const shell = await start_trial(() => new LocalSandbox()).enter();
  const cmd = `node -e 'http.createServer((_, r) => r.end("six")).listen(${PORT + 1}, "::1", () => console.log("up"))'`;
  const { urls } = await shell.session({ action: "start", cmd, ports: [PORT + 1, PORT + 2], wait_for: "up" });
  expect(await (await fetch(urls[0])).text()).toBe("six");
  await expect(fetch(urls[1])).rejects.toThrow("fetch failed");
});
