import { check_options, POSITIVE_INTEGER } from "@downcity/workspace";
import { expect, test } from "vitest";

const RULES = {
  size: { ...POSITIVE_INTEGER, required: true },
  key: { expected: "a key", accepts: () => false, secret: true },
};
const check = (options) => () => check_options("Box", options, RULES);

test.each([
  [{}, "`size` must be a whole number above 0, but it is undefined."],
  [{ size: ["a", 1] }, '`size` must be a whole number above 0, but it is ["a", 1].'],
  [{ size: 1, colour: "red" }, "Box has no option `colour`. It takes: size, key."],
])("the error for %j names the option, what was expected and what came", (options, message) => {
  expect(check(options)).toThrow(message);
});

test("an option that is undefined counts as left out", () => {
  expect(check({ size: 1, key: undefined, colour: undefined })).not.toThrow();
});

test.each([
  ["hunter2"],
  [{ size: 1, key: "hunter2" }],
  [{ size: 1, key: ["hunter2"] }],
  [{ size: { password: "hunter2" } }],
  [{ size: [{ password: "hunter2" }] }],
])("the error for %j shows no secret", (options) => {
  expect(check(options)).toThrow(/^(?!.*hunter2).* must be /);
});
