import { check_plugin, test_host } from "@downcity/agent/testing";
import { expect, test } from "vitest";
import ask_user from "../src/index.ts";

const asking = (choices) => [
  { calls: [{ name: "ask_user", input: { question: "Which database?", choices } }] },
  "Right.",
];
const told = ({ events }) => events.find(({ type }) => type === "tool_result").output;

test("enters, leaves and enters again", async () => {
  await expect(check_plugin(ask_user)).resolves.toBeUndefined();
});

test("the user picks a choice", async () => {
  await using host = await test_host({ plugins: [ask_user], replies: asking(["SQLite", "PostgreSQL", "SQLite"]) });
  expect((await host.prompt("Go")).question.choices).toEqual(["SQLite", "PostgreSQL", "Something else"]);
  expect(told(await host.answer("SQLite"))).toBe("The user answered: SQLite");
});

test("the user gives an answer of their own, across a restart", async () => {
  await using host = await test_host({ plugins: [ask_user], replies: asking(["SQLite"]) });
  await host.prompt("Go");
  expect((await host.answer("Something else")).question.choices).toBeUndefined();
  await host.restart();
  expect(told(await host.answer("DuckDB"))).toBe("The user answered: DuckDB");
});

test("with no answer the model is told to choose safely", async () => {
  await using host = await test_host({ plugins: [ask_user], replies: asking() });
  await host.prompt("Go");
  expect(told(await host.decline())).toContain("gave no answer");
});
