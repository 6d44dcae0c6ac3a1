// @module-tag slow
import { expect, onTestFinished, test } from "vitest";
import { missing_postgres, start_postgres } from "../../../storage-postgres/test/support/postgres.ts";
import { config_files, project, provider_server } from "../support/index.ts";

const titles = async (shop, ...flags) =>
  (await shop.run(["sessions", "--json", ...flags])).json().items.map((it) => it.title);

test("sessions are shown, forked, archived, restored and removed", async () => {
  const server = await provider_server(["One.", "Two."]);
  const shop = project(config_files(server));
  expect((await shop.run(["chat"], { input: "First\rSecond\r\n" })).stdout).toBe("One.\nTwo.\n");
  const [{ id }] = (await shop.run(["sessions", "list", "--json"])).json().items;
  const { messages } = (await shop.run(["sessions", "show", id, "--json"])).json();
  const fork = (await shop.run(["sessions", "fork", id, "--at", messages[1].id])).stdout.trim();
  const shown = (await shop.run(["sessions", "show", fork])).stdout;
  expect([shown.includes("One."), shown.includes("Two.")]).toEqual([true, false]);

  await shop.run(["sessions", "archive", id, fork]);
  await shop.run(["sessions", "restore", id]);
  await shop.run(["sessions", "remove", fork]);
  expect([await titles(shop), await titles(shop, "--archived")]).toEqual([["First"], []]);
  expect([await titles(shop, "--search", "FIRST"), await titles(shop, "--search", "Second")]).toEqual([["First"], []]);
});

test("export and import move history to PostgreSQL, where it goes on", async (context) => {
  if (missing_postgres) context.skip(missing_postgres);
  const postgres = await start_postgres();
  onTestFinished(() => postgres.stop());
  const server = await provider_server(["One.", "Two.", "Three."]);
  const shop = project(config_files(server));
  const old = (await shop.run(["run", "--json", "Old"])).json().session_id;
  await shop.run(["sessions", "archive", old]);
  await shop.run(["run", "Line\u2028separator 中文"]);
  const exported = (await shop.run(["sessions", "export"])).stdout;

  const storage = { use: "@downcity/storage-postgres", options: { url: { env: "DATABASE_URL" } } };
  shop.write(".env", `${shop.read(".env")}DATABASE_URL=${postgres.url}`);
  shop.write("downcity.config.json", config_files(server, { storage })["downcity.config.json"]);
  shop.write("saved.jsonl", `\uFEFF${exported.replaceAll("\n", "\r\n")}`);
  expect((await shop.run(["sessions", "import", "saved.jsonl", "--json"])).json().imported).toHaveLength(2);
  expect((await shop.run(["sessions", "import", "--json"], { input: exported })).json().existing).toHaveLength(2);
  expect(await titles(shop, "--archived")).toEqual(["Old"]);
  expect((await shop.run(["run", "--continue", "More"])).stdout).toBe("Three.\n");
  expect(server.requests[2].messages.map(({ content }) => content)).toEqual(
    expect.arrayContaining(["Line\u2028separator 中文", "Two."]),
  );
  expect((await shop.run(["sessions", "import"], { input: "nonsense" })).stderr).toContain("Line 1 is not");
});
