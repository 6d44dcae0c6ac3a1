import { image_result } from "@downcity/plugin-api";
import { expect, test } from "vitest";
import { image, png } from "../../../../test/support/images.ts";
import { action, calls, run } from "../../../host/test/support/index.ts";
import { served } from "../http/support.ts";

test("events, messages and views hold the images that lie beside the log", async () => {
  const [photo, shot] = [1, 2].map((seed) => png(60, 60, { seed }));
  const output = image_result({ data: shot, media_type: "image/png" });
  const site = await served({ tools: { shoot: action(() => output) }, replies: [calls("shoot"), "Done."] });
  const session = await site.remote().sessions.create({});
  const { events } = await run(session, [image(photo)]);
  expect(events.find(({ type }) => type === "tool_result").output).toEqual(output);
  const messages = await session.messages();
  expect(messages).toMatchObject([{ content: [image(photo)] }, {}, { output }, {}]);
  let view;
  const stop = session.watch().subscribe((latest) => {
    view = latest;
  });
  await expect.poll(() => view?.messages, { timeout: 30_000 }).toEqual(messages);
  stop();
});
