// @module-tag slow
// The console on the real provider packages, each against a strict server on loopback.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { anthropic_stream, provider_server, refusal } from "../../../host/test/support/provider-server.ts";
import { button, chat, eventually, said, send, use_console } from "../support/index.ts";

const app = use_console();
const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";
const [GOOD, BAD] = ["%PDF-1.4 a plan", "%PDF-1.4 a scan"].map((text) => btoa(text));
const [INPUT, OUTPUT] = [50_000, 1000];
const THOUGHT = "Looking closely.";

const anthropic = (text) =>
  anthropic_stream(
    [
      [
        { type: "thinking", thinking: "" },
        { type: "thinking_delta", thinking: THOUGHT },
        { type: "signature_delta", signature: "signed" },
      ],
      [
        { type: "text", text: "" },
        { type: "text_delta", text },
      ],
    ],
    "end_turn",
    { input_tokens: INPUT, output_tokens: OUTPUT },
  );

function openai(text, n) {
  const reasoning = { type: "reasoning", id: `rs_${n}`, encrypted_content: "sealed" };
  const message = { type: "message", id: `msg_${n}` };
  const summary = { item_id: reasoning.id, output_index: 0, summary_index: 0 };
  return [
    { type: "response.created", response: { id: `resp_${n}`, created_at: 1, model: "gpt-5" } },
    { type: "response.output_item.added", output_index: 0, item: reasoning },
    { type: "response.reasoning_summary_part.added", ...summary },
    { type: "response.reasoning_summary_text.delta", ...summary, delta: THOUGHT },
    { type: "response.reasoning_summary_part.done", ...summary },
    { type: "response.output_item.done", output_index: 0, item: reasoning },
    { type: "response.output_item.added", output_index: 1, item: message },
    { type: "response.output_text.delta", item_id: message.id, output_index: 1, delta: text },
    { type: "response.output_item.done", output_index: 1, item: message },
    { type: "response.completed", response: { usage: { input_tokens: INPUT, output_tokens: OUTPUT } } },
  ];
}

const google = (text) => [
  { candidates: [{ content: { role: "model", parts: [{ text: THOUGHT, thought: true }] } }] },
  {
    candidates: [{ content: { role: "model", parts: [{ text }] }, finishReason: "STOP" }],
    usageMetadata: { promptTokenCount: INPUT, candidatesTokenCount: OUTPUT },
  },
];

test.each([
  ["anthropic", "claude-sonnet-4-5", anthropic],
  ["openai", "gpt-5", openai],
  ["google", "gemini-2.5-pro", google],
])("%s: an image, a PDF, streamed reasoning, the meter and a refused attachment", async (provider, id, stream) => {
  const thought_seen = Promise.withResolvers();
  const { bodies, options } = await provider_server((response, body) => {
    if (JSON.stringify(body).includes(BAD)) return refusal(400, "The PDF is not valid.")(response);
    const events = stream(`Reply ${bodies.length}.`, bodies.length).map(
      (event) => `data: ${JSON.stringify(event)}\n\n`,
    );
    const after_thought = events.findIndex((event) => event.includes(THOUGHT)) + 1;
    response.writeHead(200, { "content-type": "text/event-stream" }).write(events.slice(0, after_thought).join(""));
    void thought_seen.promise.then(() => response.end(events.slice(after_thought).join("")));
  });
  const model = { use: `${provider}/${id}`, options: { base_url: options.baseURL, api_key: options.apiKey } };
  const fixer = { name: "Fixer", model, context_window: 204_000, prices: { [id]: { input: 4, output: 50 } } };
  await app.served.stop();
  writeFileSync(join(app.served.project, "downcity.config.yaml"), JSON.stringify({ undo: false, agents: { fixer } }));
  await app.served.start();
  const page = await app.open_session();
  const attach = (name, mimeType, data) =>
    page.locator("input[type=file]").setInputFiles({ name, mimeType, buffer: Buffer.from(data, "base64") });
  const in_last_request = () => [PIXEL, GOOD, BAD].map((data) => JSON.stringify(bodies.at(-1)).includes(data));

  await attach("dot.png", "image/png", PIXEL);
  await attach("plan.pdf", "application/pdf", GOOD);
  await send(page, "What are these?");
  await said(page, THOUGHT);
  await said(page, "Thinking…");
  thought_seen.resolve();
  await said(page, "Reply 1.");
  expect(in_last_request()).toEqual([true, true, false]);
  await page.getByRole("img", { name: "51K of 204K tokens of context" }).waitFor();
  await eventually(() => page.locator(".composer-bar").innerText()).toMatch(new RegExp(`${id}\\s+25%\\s+\\$0.25`));

  await attach("scan.pdf", "application/pdf", BAD);
  await send(page, "And this?");
  await chat(page).getByRole("alert").getByText("The PDF is not valid.").waitFor();
  await button(page, "Continue").click();
  await said(page, "The provider refused the request, so this model no longer gets: scan.pdf.");
  await said(page, `Reply ${bodies.length}.`);
  expect(in_last_request()).toEqual([true, true, false]);
});
