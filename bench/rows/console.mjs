// The console in Chromium, on a session of 10,000 messages beside one of 100. Needs `chromium` on the PATH.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { build_page } from "../../packages/console/test/support/build.ts";
import { launch_chromium } from "../../packages/console/test/support/chromium.ts";
import { Served } from "../../packages/console/test/support/serve.ts";
import { figure, median, print_header, print_row, timed } from "../lib/report.mjs";

const [SHORT, LONG] = [100, 10_000];
/** A prompt, 9 replies with a call each, their 9 results and a last reply. One call writes, so the turn has a card. */
const MESSAGES_PER_TURN = 20;
const TYPED = "The quick brown fox jumps over the lazy dog.";

const MODEL = `
import { setTimeout } from "node:timers/promises";
import { scripted_model } from "@downcity/agent/testing";

const TEXT = "The **total** ignores \`quantity\`, as the [test](https://example.com) shows.\\n\\n- one cause\\n- one remedy\\n\\n";
let is_streaming = false;
const scripted = scripted_model(({ prompt }) => {
  const asked = prompt.findLastIndex((message) => message.role === "user");
  is_streaming = prompt[asked].content[0].text === "Stream";
  if (is_streaming) return { text: (TEXT.repeat(60) + "The end.").split(/(?<= )/) };
  const step = (prompt.length - asked - 1) / 2;
  const read = { name: "read", input: { file_path: "gate.ts" } };
  const write = { name: "write", input: { file_path: "notes/" + crypto.randomUUID(), content: TEXT } };
  return { text: TEXT, calls: step < 8 ? [read] : step === 8 ? [write] : [] };
});
async function doStream(request) {
  const { stream } = await scripted.doStream(request);
  scripted.requests.length = 0;
  const transform = (part, controller) => setTimeout(5).then(() => controller.enqueue(part));
  return { stream: is_streaming ? stream.pipeThrough(new TransformStream({ transform })) : stream };
}
export default { ...scripted, doStream };
`;

const painted = (page) => page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(done))));

/** The 95th percentile of the time from a key press to the frame after it, while a reply streams in. */
async function typing_ms(page) {
  const box = page.locator("textarea");
  const ends = () => page.evaluate(() => document.querySelector(".thread").lastElementChild.textContent.slice(-200));
  await box.fill("Stream");
  await box.press("Enter");
  await page.locator(".working", { hasText: "Writing" }).waitFor();
  await box.evaluate((area) => {
    window.delays = [];
    area.onkeydown = ({ timeStamp }) =>
      requestAnimationFrame(() => setTimeout(() => window.delays.push(performance.now() - timeStamp)));
  });
  await page.keyboard.type(TYPED, { delay: 40 });
  await page.locator(".working").waitFor({ state: "detached" });
  assert.equal(await box.inputValue(), TYPED);
  assert.match(await ends(), /The end\./);
  const delays = await page.evaluate(() => window.delays);
  return delays.toSorted((a, b) => a - b)[Math.floor(delays.length * 0.95)];
}

async function measure(browser, served, size) {
  const agent = served.host.agent();
  const session = await agent.sessions.create();
  for (let turn = 0; turn < size / MESSAGES_PER_TURN; turn++)
    await (await session.prompt({ query: `Task ${turn}` })).finished;
  assert.equal((await session.history()).total, size);

  const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
  await page.goto(served.address);
  const hash = `#/work/agent/fixer/${encodeURIComponent((await agent.info()).workspaces[0].id)}/${session.id}`;
  const opens = [];
  for (let run = 0; run < 5; run++) {
    await page.getByRole("heading", { name: "Who would you like" }).waitFor();
    const open = async (to) => {
      location.hash = to;
      while (!document.querySelector(".afterword")) await new Promise(requestAnimationFrame);
    };
    opens.push(await timed(() => page.evaluate(open, hash).then(() => painted(page))));
    if (run < 4) await page.goBack();
  }
  const typing = await typing_ms(page);

  const pages = await page.evaluate(async () => {
    const times = [];
    const earlier = () => document.querySelector(".earlier button");
    for (let label = earlier()?.textContent; label; label = earlier()?.textContent) {
      const start = performance.now();
      earlier().click();
      while (earlier()?.textContent === label || earlier()?.ariaBusy === "true")
        await new Promise(requestAnimationFrame);
      times.push(performance.now() - start);
    }
    return times;
  });
  assert.equal(await page.locator(".call").count(), (size / MESSAGES_PER_TURN) * 9);
  assert.equal(await page.locator("[data-place=card]").count(), size / MESSAGES_PER_TURN);
  const result = {
    open: median(opens),
    typing,
    page: median(pages.slice(-10)),
    typing_with_all: await typing_ms(page),
  };
  await page.close();
  return result;
}

await build_page();
const served = new Served();
const browser = await launch_chromium();
try {
  writeFileSync(join(served.project, "model.ts"), MODEL);
  writeFileSync(
    join(served.project, "downcity.config.yaml"),
    "agents:\n  fixer: { model: ./model.ts, context_window: 1000000000 }\n",
  );
  await served.start();
  const short = await measure(browser, served, SHORT);
  const long = await measure(browser, served, LONG);
  const row = (work, key, target) =>
    print_row(
      work,
      `${figure(long[key])} ms`,
      `${figure(short[key])} ms with ${SHORT} messages`,
      short[key] / long[key],
      `≤ ${target} ms`,
      long[key] <= target,
    );
  print_header();
  row("Console: open a session of 10,000 messages", "open", 500);
  row("Key press to frame while a reply streams, 95th percentile", "typing", 50);
  row("Load 50 earlier messages, the last pages", "page", 200);
  row("Key press to frame with all 10,000 loaded, 95th percentile", "typing_with_all", 100);
} finally {
  await browser.close();
  await served.remove();
}
