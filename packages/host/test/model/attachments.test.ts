// @module-tag slow
import { readdirSync } from "node:fs";
import { createOpenAI } from "@ai-sdk/openai";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { scripted_model } from "@downcity/agent/testing";
import { image_result } from "@downcity/plugin-api";
import { image_info } from "@downcity/support";
import { MemoryStorage } from "@downcity/workspace";
import { PhotonImage } from "@silvia-odwyer/photon-node";
import { expect, test } from "vitest";
import { image, pdf, png } from "../../../../test/support/images.ts";
import { action, calls, expect_valid, host, project, provider_error, results_in, run } from "../support/index.ts";
import { chat_stream, provider_server } from "../support/provider-server.ts";

const parts_in = ({ prompt }) =>
  prompt
    .flatMap(({ content }) => content)
    .flatMap((part) => (part.output?.type === "content" ? part.output.value : part));
const files_in = (request) => parts_in(request).flatMap((part) => (part.type === "file" ? part.data.data : []));
const notes_in = (request) => parts_in(request).flatMap(({ text = "" }) => /attachment_\w+/.exec(text)?.[0] ?? []);
const shooting = (next) => ({ shoot: action(() => image_result({ data: next(), media_type: "image/png" })) });
const shot = png(60, 60);

test.for([
  ["openai-compatible", (options) => createOpenAICompatible({ ...options, name: "local" })("vision"), []],
  ["OpenAI's chat", (options) => createOpenAI(options).chat("gpt-test"), []],
  // Mistral's package sends the same format.
  ["Mistral", (options) => createOpenAICompatible({ ...options, name: "mistral" })("pixtral"), ["assistant"]],
])("on %s, a tool's image goes as an image and not as text", async ([, make, between]) => {
  const call = { index: 0, id: "abcdefghi", type: "function", function: { name: "shoot", arguments: "{}" } };
  const answers = [chat_stream({ tool_calls: [call] }, "tool_calls"), chat_stream({ content: "A page." })];
  const { bodies, options } = await provider_server(answers);
  const session = await host({ model: make(options), tools: shooting(() => shot) }).create();
  expect((await run(session, "Look")).text).toBe("A page.");
  const { messages } = bodies[1];
  expect(messages.map(({ role }) => role)).toEqual(["user", "assistant", "tool", ...between, "user"]);
  expect(messages[2].content).toBe("[An image, which follows the results.]");
  expect(messages.at(-1).content[1]).toMatchObject({ image_url: { url: `data:image/png;base64,${shot}` } });
});

test("an image of 9,000 px is read, scaled once for the model, and kept as it was", async () => {
  const tall = png(300, 9000, { row: (y) => Buffer.alloc(1200, y % 251) });
  const { open, scope } = project({ "page.png": Buffer.from(tall, "base64") });
  const { create, model } = open({ replies: [calls({ name: "read", input: { file_path: "page.png" } }), "A", "B"] });
  const session = await create("s");
  await run(session, "Look");
  await run(session, "Again");
  const [sent] = files_in(model.requests[1]);
  expect(image_info(sent)).toEqual({ media_type: "image/png", width: 67, height: 2000 });
  expect(files_in(model.requests[2])).toEqual([sent]);
  expect(readdirSync(`${scope}/blobs/s`)).toHaveLength(2);
  expect((await session.messages())[2].output.parts).toEqual([image(tall)]);
});

test("an image of too many bytes is made smaller, and one of the wrong type is sent as what it is", async () => {
  const { create, model } = host({ replies: ["Seen."] });
  await run(await create(), [image(png(1000, 1000)), image(shot, "image/jpeg")]);
  const [heavy, mislabelled] = parts_in(model.requests[0]);
  expect([heavy.mediaType, heavy.data.data.length <= 1_500_000]).toEqual(["image/jpeg", true]);
  expect(mislabelled).toMatchObject({ mediaType: "image/png", data: { data: shot } });
});

test("a photo that its EXIF data turns is upright once it is scaled", async () => {
  const dark_left = Uint8Array.from({ length: 2400 * 40 * 4 }, (_, at) => (at % 4 < 3 && at % 9600 < 4800 ? 0 : 255));
  const jpeg = new PhotonImage(dark_left, 2400, 40).get_bytes_jpeg(90);
  const turn_right = "ffd8 ffe1 0022 457869660000 4d4d002a00000008 0001 0112 0003 00000001 00060000 00000000";
  const photo = Buffer.concat([Buffer.from(turn_right.replaceAll(" ", ""), "hex"), jpeg.subarray(2)]);
  const { create, model } = host({ replies: ["Seen."] });
  await run(await create(), [image(photo, "image/jpeg")]);
  const sent = PhotonImage.new_from_byteslice(Buffer.from(files_in(model.requests[0])[0], "base64"));
  const pixels = sent.get_raw_pixels();
  expect([sent.get_width(), sent.get_height(), pixels[0] < 20, pixels.at(-2) > 235]).toEqual([33, 2000, true, true]);
});

test("an image that cannot be decoded, or claims a billion pixels, goes as it is", async () => {
  const claiming = (side) => {
    const bytes = Buffer.from(shot, "base64");
    for (const at of [16, 20]) bytes.writeUInt32BE(side, at);
    return bytes.toString("base64");
  };
  const { create, model } = host({ replies: ["Seen."] });
  await run(await create(), [image(claiming(3000)), image(claiming(40_000))]);
  expect(files_in(model.requests[0])).toEqual([claiming(3000), claiming(40_000)]);
});

test("of 40 screenshots of 1 MB in one turn the oldest leave in batches, and any comes back", async () => {
  const shots = Array.from({ length: 40 }, (_, seed) => png(500, 500, { seed }));
  const taken = shots.values();
  const model = scripted_model(
    (request, step) => {
      if (step < 40) return calls({ name: "shoot", input: { step } });
      return step === 40 ? calls({ name: "read_result", input: { call_id: notes_in(request)[2] } }) : "Done.";
    },
    { provider: "anthropic.messages" },
  );
  const tools = shooting(() => taken.next().value);
  const { create } = project({}, { storage: new MemoryStorage() }).open({ model, tools, clear_history: false });
  expect((await run(await create(), "Click through")).success).toBe(true);

  const requests = model.requests.slice(1, 41);
  for (const [index, request] of requests.entries()) {
    const sent = files_in(request);
    expect(sent.reduce((sum, data) => sum + data.length, 0)).toBeLessThan(30_000_000);
    expect(sent.map((data) => shots.indexOf(data))).toEqual(
      [...shots.keys()].slice(notes_in(request).length, index + 1),
    );
  }
  expect([...new Set(requests.map((request) => notes_in(request).length))]).toEqual([0, 11, 22]);
  expect(shots.indexOf(files_in(model.requests[41]).at(-1))).toBe(2);
});

test("a session with no tools is offered read_result once an image has left, and sends the same after a restart", async () => {
  const images = Array.from({ length: 22 }, (_, seed) => png(seed % 2 ? 4 : 40, 40, { seed }));
  const { open } = project();
  const first = open({ replies: () => "Seen." });
  const session = await first.agent.sessions.create({ workspace: first.workspace, id: "s", tools: [] });
  for (const data of images) await run(session, [image(data)]);
  await session.close();
  const [before, last] = [first.model.requests[19], first.model.requests[21]];
  expect([before.tools, last.tools.map(({ name }) => name)]).toEqual([undefined, ["read_result"]]);

  const reads = notes_in(last).map((call_id) => ({ name: "read_result", input: { call_id } }));
  const second = open({ replies: [calls(...reads.slice(0, 2)), "Those."] });
  await run(await second.get("s"), "The first two?");
  expect(second.model.requests[0].prompt.slice(0, last.prompt.length)).toEqual(last.prompt);
  expect(files_in(second.model.requests[1]).slice(-2)).toEqual(images.slice(0, 2));
  expect_valid(second.model.requests[1]);
});

test("a step that is read again brings its image", async () => {
  const replies = [calls("shoot"), calls({ name: "read_result", input: { step: 1 } }), "Done."];
  const { create, model } = host({ replies, tools: shooting(() => shot) });
  await run(await create(), "Look");
  expect(results_in(model.requests[2])[1].output.value[1].data.data).toBe(shot);
});

test("a refused PDF drops only itself, and the user is told", async () => {
  const [good, bad] = ["Good", "Bad"].map((word) => pdf([word]).toString("base64"));
  const file = (data, name) => ({ type: "file", data, media_type: "application/pdf", name });
  const replies = (request) =>
    files_in(request).includes(bad) ? { error: provider_error(400, "Invalid PDF") } : "Yes.";
  const { open } = project();
  const { create, model } = open({ replies });
  const session = await create("s");
  const beside = png(50, 50);
  await run(session, [image(shot)]);
  expect((await run(session, [file(bad, "scan`.pdf"), image(beside), file(good, "plan.pdf")])).success).toBe(false);
  const { success, events } = await run(session, "Go on");
  expect([success, files_in(model.requests.at(-1))]).toEqual([true, [shot, beside, good]]);
  const markdown = "The provider refused the request, so this model no longer gets: `scan .pdf`.";
  expect(events.filter(({ type }) => type === "show")).toMatchObject([{ place: "message", markdown }]);

  await session.close();
  const again = open({ replies });
  await run(await again.get("s"), "More");
  expect(again.model.requests.map(files_in)).toEqual([[shot, beside, good]]);
});

test("a refused text costs no earlier image", async () => {
  const refuses = (request) => parts_in(request).some(({ text }) => text === "Forbidden");
  const { create, model } = host({
    replies: (request) => (refuses(request) ? { error: provider_error(400, "No") } : "Yes."),
  });
  const session = await create();
  for (const query of [[image(shot)], "Forbidden", "Go on"]) await run(session, query);
  expect([refuses(model.requests.at(-1)), files_in(model.requests.at(-1))]).toEqual([false, [shot]]);
  expect(await session.shown()).toEqual([]);
});
