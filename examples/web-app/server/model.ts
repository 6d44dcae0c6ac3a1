// A script in place of a model, so that the example needs no key. Any AI SDK model can take its place in main.ts.
import { setTimeout as sleep } from "node:timers/promises";
import { type ScriptedStep, scripted_model } from "@downcity/agent/testing";

type Request = ReturnType<typeof scripted_model>["requests"][number];
type Order = { id: number; item: string; status: string };

const GREETINGS = ["Hello! I can list your orders or refund one.", "Hi there! Ask me about an order or a delivery."];
const BREWING =
  `Start with fresh, cold water, and heat it until small bubbles rise. Rinse the pot with a little of it, so that the
pot is warm when the leaves go in. Use one spoonful for each cup. Pour the water over the leaves, put the lid on, and wait
three minutes for green tea or five for black. This answer is long so that you can reload the page while it is being
written: the turn goes on in the server, and the page joins it where it has got to. Then pour all of the tea, as what
stays on the leaves turns bitter. Good leaves can be brewed a second time. Enjoy your tea.`.replaceAll("\n", " ");

/** `pause` is awaited before each word, to make the reply as slow as a real one. */
export function demo_model(pause: (word: string) => Promise<unknown> = () => sleep(70)) {
  let greetings = 0;
  const model = scripted_model((request) => {
    const { text = "", ...step } = reply_to(request) ?? { text: GREETINGS[greetings++ % GREETINGS.length] };
    return { ...step, text: String(text).split(/(?<= )/) };
  });
  return {
    ...model,
    async doStream(request: Request) {
      const { stream } = await model.doStream(request);
      const slow = new TransformStream({
        async transform(part, controller) {
          if (part.type === "text-delta") await pause(part.delta);
          controller.enqueue(part);
        },
      });
      return { stream: stream.pipeThrough(slow) };
    },
  };
}

function reply_to({ prompt }: Request): ScriptedStep | undefined {
  const last = prompt.at(-1)?.content.at(-1);
  if (typeof last !== "object") return undefined;
  if (last.type === "tool-result") {
    const { type, value } = last.output as { type: string; value: unknown };
    return { text: type.startsWith("error") ? `I could not do that. ${value}` : report(last.toolName, value) };
  }
  if (last.type !== "text") return { text: "Thank you for the file." };
  const id = /refund\D*(\d+)/i.exec(last.text)?.[1];
  if (id) return { calls: [{ name: "refund_order", input: { id: Number(id) } }] };
  if (/order/i.test(last.text)) return { reasoning: "I should look the orders up.", calls: [{ name: "list_orders" }] };
  if (/deliver/i.test(last.text)) return { calls: [{ name: "get_time_zone" }] };
  return /brew/i.test(last.text) ? { text: BREWING } : undefined;
}

function report(tool: string, result: unknown): string {
  const line = ({ id, item, status }: Order) => `Order ${id} (${item}) is ${status}.`;
  if (tool === "get_time_zone") return `We deliver from 9 to 17 in your time zone, ${result}.`;
  return ([result].flat() as Order[]).map(line).join("\n");
}
