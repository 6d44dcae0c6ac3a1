import * as fc from "fast-check";
import { expect, test } from "vitest";
import { EventDeduplicator } from "../../../host/src/history/deduplicator.ts";
import { edited } from "../../src/client/wire.ts";
import { diff } from "../../src/http/streams/views.ts";
import { text_in } from "../http/support.ts";

/** A turn's events, with each text cut into pieces of `size`. */
function telling(texts, size) {
  const pieces = (text) => text.match(new RegExp(`.{1,${size}}`, "gs")) ?? [];
  const steps = texts.flatMap((text, index) => [
    ...pieces(text).map((piece) => ({ type: "text_delta", text: piece })),
    { type: "tool_call", call_id: `c${index}` },
    ...pieces("output").map((piece) => ({ type: "tool_output", call_id: `c${index}`, text: piece })),
    { type: "tool_result", call_id: `c${index}` },
    { type: "step_finish", step: index + 1 },
  ]);
  return [{ type: "turn_start" }, ...steps, { type: "turn_finish" }];
}

const facts = (events) => events.filter((event) => !/delta|output|retry/.test(event.type));
const output = (events) => events.flatMap((event) => (event.type === "tool_output" ? event.text : [])).join("");

test("any number of tellings, cut anywhere, give the turn once", () => {
  const size = fc.integer({ min: 1, max: 9 });
  const broken = fc.array(fc.record({ size, length: fc.nat(60) }), { maxLength: 4 });
  const property = fc.property(fc.array(fc.string(), { maxLength: 4 }), broken, size, (texts, tries, last_size) => {
    const deduplicator = new EventDeduplicator();
    const whole = telling(texts, last_size);
    const told = [...tries.map((each) => telling(texts, each.size).slice(0, -1).slice(0, each.length)), whole].flatMap(
      (events) => {
        const passed = events.flatMap((event) => deduplicator.add(event));
        deduplicator.reload();
        return passed;
      },
    );
    expect([text_in(told), output(told), facts(told)]).toEqual([texts.join(""), output(whole), facts(whole)]);
    expect(told.some((event) => event.type === "retry")).toBe(false);
  });
  fc.assert(property, { seed: 7, numRuns: 500 });
});

test.each(["Other words.", "Hel", ""])("a step that another host answered with %j is taken back", (text) => {
  const deduplicator = new EventDeduplicator();
  const before = telling(["Hello"], 2)
    .slice(0, 4)
    .flatMap((event) => deduplicator.add(event));
  deduplicator.reload();
  const told = [...before, ...telling([text], 3).flatMap((event) => deduplicator.add(event))];
  expect(text_in(told)).toBe(text);
  expect(told.filter((event) => event.type === "retry")).toHaveLength(1);
});

test("the edits between two states turn the one into the other", () => {
  const key = fc.constantFrom("a", "b", "__proto__", "constructor");
  const { state } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom("", "x", "xy", 1, null),
      fc.array(fc.nat(1), { maxLength: 3 }),
      tie("state"),
    ),
    state: fc.dictionary(key, tie("value")),
  }));
  const json = (value) => JSON.parse(JSON.stringify(value));
  const property = fc.property(state, state, (old, now) => {
    const result = json(diff(old, now, [])).reduce((value, edit) => edited(value, edit), json(old));
    expect(diff(json(result), json(now), [])).toEqual([]);
    expect(JSON.stringify(result)).toHaveLength(JSON.stringify(now).length);
  });
  fc.assert(property, { seed: 7, numRuns: 500 });
});

test("a retelling from the log takes back text that was never stored", () => {
  const stored = telling(["One."], 9).slice(0, -1);
  const streamed = [...stored, { type: "text_delta", text: "Lost" }];
  const deduplicator = new EventDeduplicator();
  for (const event of streamed) deduplicator.add(event);
  expect(text_in([...streamed, ...deduplicator.retell(stored)])).toBe("One.");
});
