// @module-tag slow
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { check_plugin } from "@downcity/agent/testing";
import { define_plugin } from "@downcity/plugin-api";
import { LocalSandbox } from "@downcity/sandbox-local";
import { expect, test } from "vitest";
import { temp_folder } from "../../../test/support/index.ts";
import undo from "../src/index.ts";
import { as_user, read_tree, undo_host } from "./support/index.ts";
import { follow_prompt, write } from "./support/script.ts";

const SECRET = "ghp_4fJ9sKq2Lm8Zx7Vb1Nc6Td3Rw5Yh0PaEuGoI";

test("it leaves nothing running", () => check_plugin(undo));

test("undo takes back tools and commands, and redo brings them back", async () => {
  const host = await undo_host("mkdir -p src/deep; echo a > src/deep/a; echo b > b; chmod 751 b; ln -s b link");
  const before = host.tree();
  await host.turn(write("new/file", "x\n"), "rm -r src; chmod 600 b; ln -sfn /etc link; echo s > src; exit 3");
  const after = host.tree();
  expect(await host.run("undo")).toMatch(
    /restored {2}b\nrestored {2}link\nremoved {3}new\/file\nrestored {2}src\/deep\/a/,
  );
  expect(host.tree()).toEqual(before);
  expect(await host.run("undo")).toBe("This session has no changes to undo.");
  await host.restart();
  await host.run("redo");
  expect(host.tree()).toEqual(after);
  expect(await host.run("redo")).toBe("There is nothing to redo.");
});

test("the user's later changes stay: merged where they can be, and else reported", async () => {
  const host = await undo_host("seq 9 > apart; seq 9 > same; echo old > gone");
  await host.turn("sed -i s/2/two/ apart same; mkdir made; echo x > made/x; echo y > taken; rm gone");
  host.user("sed -i s/8/eight/ apart; sed -i s/two/TWO/ same; echo mine | tee made/mine gone >> taken");
  const mine = host.tree();
  expect(await host.run("undo")).toMatch(/Conflicts.*\n```\ngone\nsame\ntaken\n```$/);
  const { "made/x": _, ...rest } = mine;
  expect(host.tree()).toEqual({ ...rest, apart: mine.apart.replace("two", "2") });
  await host.run("redo");
  expect(host.tree()).toEqual(mine);
});

test.each([
  ["CRLF and a byte order mark", Buffer.from("\ufeffa\r\nb\r\nc\r\nd\r\ne")],
  ["Latin-1", Buffer.from("a\nb\n\xe9\nd\ne\n", "latin1")],
])("a merge keeps %s", async (_, bytes) => {
  const host = await undo_host("", { files: { f: bytes } });
  const path = join(host.path, "f");
  await host.turn("LC_ALL=C sed -i s/b/B/ f");
  writeFileSync(path, readFileSync(path, "latin1").replace("e", "E"), "latin1");
  await host.run("undo");
  expect(readFileSync(path, "latin1")).toBe(bytes.toString("latin1").replace("e", "E"));
});

test.each([0, 2100])("what the user saves while the model thinks stays, beside %i other files", async (count) => {
  const saves = ["echo early > first; echo mine > kept", "echo mine > second"];
  const replies = async (request) => {
    // The commands wait for the scan that began with the turn.
    await host.agent.sessions.create({ workspace: host.workspace }).then((other) => other.command({ name: "diff" }));
    host.user(saves.shift() ?? "");
    return follow_prompt(request);
  };
  const host = await undo_host(`echo old > kept; mkdir many; cd many; seq ${count} | xargs -r touch`, { replies });
  await host.turn("rm kept; echo x > x", "echo y > y");
  expect(await host.run("undo")).toMatch(/between the turn's calls.*\n```\nsecond\n/);
  expect(host.user("cat kept first second; ls")).toBe("mine\nearly\nmine\nfirst\nkept\nmany\nsecond\n");
  await host.run("undo", "all");
  expect(host.user("ls")).toBe("first\nkept\nmany\n");
});

test("rewind asks how far, and one redo reverses it", async () => {
  const host = await undo_host();
  for (const name of "abc") await host.turn(write(name, name));
  await host.turn("ls");
  const { question } = await host.command("rewind");
  expect(question.choices).toHaveLength(3);
  await host.answer(question.choices[1]);
  expect(Object.keys(host.tree())).toEqual(["a"]);
  expect(await host.run("rewind", "2")).toBe("Only one turn of this session can be undone.");
  await expect(host.run("rewind", "-1")).rejects.toThrow(/how many turns/);
  await host.run("redo");
  expect(Object.keys(host.tree())).toEqual(["a", "b", "c"]);
});

test("the diff is a patch, and neither it nor the model gets a secret or an ignored file", async () => {
  const files = {
    ".gitignore": "local.json\n",
    "local.json": "hunter-one\n",
    ".env.local": "WORD=hunter\n",
    a: "1\n2",
  };
  const host = await undo_host(`echo TOKEN=${SECRET} > .env`, { files });
  const before = host.tree();
  await host.turn("mv .env copy; rm .env.local; echo > local.json; echo 3 >> a; echo '```' > b; printf '\\0' > c");
  const diff = await host.run("diff");
  expect(diff).toContain("diff --git a/.env b/.env\ndeleted file mode 100644\nFiles that are ignored or may hold");
  expect(diff).toContain("new file mode 100644\nFiles that are binary");
  const copy = temp_folder({ a: "1\n2", patch: `${diff.match(/diff --git a\/a .*\+```/s)[0]}\n` });
  expect(as_user(copy, "git apply patch; cat a b")).toBe("1\n23\n```\n");

  const report = await host.run("undo");
  expect(host.tree()).toEqual(before);
  await host.turn();
  await host.turn();
  const sent = JSON.stringify(host.model.requests.at(-1).prompt);
  expect(sent.match(/The user undid your earlier changes[^<]*\.env\.local/g)).toHaveLength(1);
  expect(diff + report + sent).not.toMatch(/ghp_|hunter/);
  await host.run("redo");
  await host.turn();
  expect(JSON.stringify(host.model.requests.at(-1).prompt.at(-1))).toContain("brought back");
});

test("a file of the host's keys comes back if an unconfined command deleted it", async () => {
  const host = await undo_host(`echo OPENAI_API_KEY=${SECRET} > .env`, {
    sandbox: new LocalSandbox({ confine: false }),
  });
  await host.turn("rm .env");
  expect(await host.run("diff")).not.toContain(SECRET);
  await host.run("undo");
  expect(host.read(".env")).toContain(SECRET);
});

test("changes past the limits are told at once, and what has no copy is never removed", async () => {
  const options = { max_file_bytes: 1000, max_ignored_file_bytes: 10, max_ignored_folder_files: 3 };
  const setup = `printf 'data\\n*.db\\n' > .gitignore; mkdir data; touch data/1 data/2 data/3; echo only > data/4
    seq 1000 > big; seq 20 > x.db; echo s > small`;
  const host = await undo_host(setup, { options });
  await expect.poll(() => Number(host.user("echo $(($(date +%s%3N) - $(date -r small +%s%3N)))"))).toBeGreaterThan(100);
  await host.turn("mv big moved; rm x.db small; mv data/4 four");
  expect(await host.shown("message")).toEqual([
    expect.stringMatching(/cannot be undone.*\n```\nbig\ndata\nmoved\nx.db\n```/),
  ]);
  expect(await host.run("undo")).toMatch(/moved or packed.*\n```\nfour\n/);
  expect(host.user("ls")).toBe("data\nfour\nmoved\nsmall\n");
});

test("what may be the only remains of a file with no copy is removed only by `all`", async () => {
  const host = await undo_host("seq 1000 > big", { options: { max_file_bytes: 3000 } });
  await host.turn("touch earlier", "gzip big");
  expect(await host.run("undo")).toMatch(/moved or packed.*\n```\nbig\.gz\n/);
  expect(Object.keys(host.tree())).toEqual(["big.gz"]);
  await host.run("undo", "all");
  expect(host.tree()).toEqual({});
});

test("editing .gitignore neither hides a change nor makes old files look new", async () => {
  const setup = "echo data > .gitignore; mkdir data src; touch data/1 data/2 src/1 src/2";
  const host = await undo_host(setup, { options: { max_ignored_folder_files: 1 } });
  const before = host.tree();
  await host.turn("echo src > .gitignore", "rm src/1");
  await host.run("undo");
  expect(host.tree()).toEqual(before);
});

test("old turns are pruned when the store is full", async () => {
  const max_total_bytes = 1_000_000;
  const host = await undo_host("", { options: { max_total_bytes } });
  for (let n = 0; n < 14; n++) await host.turn("head -c 100000 /dev/urandom > f");
  const last = host.tree();
  await host.turn("rm f");
  await host.run("undo");
  expect(host.tree()).toEqual(last);
  expect(await host.run("rewind", "14")).toMatch(/^Only \d turns/);
  expect(await host.shown("message")).toEqual([]);
  await host.restart();
  expect(Number(host.user("cat $(find ../storage -name '*.sqlite*') | wc -c"))).toBeLessThan(max_total_bytes);
});

test("a damaged store is told, and the turn goes on", async () => {
  const host = await undo_host();
  await host.turn(write("a", "a"));
  await host.restart();
  host.user("seq 2000 > $(find ../storage -name '*.sqlite')");
  await host.turn(write("b", "b"), write("c", "c"));
  expect(await host.shown("message")).toEqual([expect.stringMatching(/may not be undone.*not a database.*delete /)]);
  expect(host.read("c")).toBe("c");
});

test("a store that opens but cannot be read does not block a prompt", async () => {
  const host = await undo_host();
  await host.turn(write("a", "a"));
  await host.restart();
  host.user("yes | dd of=$(find ../storage -name '*.sqlite') bs=4096 seek=2 count=12 conv=notrunc iflag=fullblock");
  await host.turn(write("b", "b"));
  expect(await host.shown("message")).toEqual([expect.stringMatching(/may not be undone.*malformed.*delete /)]);
});

test("what another plugin does after a call is part of the turn", async () => {
  const format = define_plugin({ name: "format", after_tool: (_, { files }) => files.write("a", "formatted") });
  const host = await undo_host("", { plugins: [format] });
  await host.turn(write("a", "raw"));
  await host.run("undo");
  expect(host.tree()).toEqual({});
});

test("a restore goes through no link, and writes no file that is protected now", async () => {
  const outside = temp_folder();
  const host = await undo_host("mkdir d; echo f > d/f");
  await host.turn("rm d/f; echo first > plugin.ts");
  await host.turn("echo second > plugin.ts");
  host.user(`rmdir d; ln -s ${outside} d`);
  host.workspace.protect("plugin.ts");
  const report = await host.run("rewind", "2");
  expect(report).toMatch(/protected.*\n```\nplugin.ts\n/);
  expect(report).toMatch(/Conflicts.*\n```\nd\/f\n/);
  expect([read_tree(outside), host.read("plugin.ts")]).toEqual([{}, "second\n"]);
});
