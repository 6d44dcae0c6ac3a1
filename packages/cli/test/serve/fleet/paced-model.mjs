import { scripted_model } from "@downcity/agent/testing";
import { opened } from "./paced-work.mjs";

// It calls `paced_print` once for each prompt, and waits for the gate "text" in the middle of what it says before that.
export default ({ name }) => {
  const model = scripted_model(({ prompt }) =>
    prompt.at(-1).role === "tool"
      ? `${name} in ${process.pid}`
      : { text: ["One, ", "two, ", "three. "], calls: [{ name: "paced_print" }] },
  );
  async function transform(part, out) {
    if (part.delta === "three. ") await opened("text");
    out.enqueue(part);
  }
  const doStream = async (request) => ({
    stream: (await model.doStream(request)).stream.pipeThrough(new TransformStream({ transform })),
  });
  return { ...model, doStream };
};
