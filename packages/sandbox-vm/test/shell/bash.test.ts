// @module-tag slow
import { randomBytes } from "node:crypto";
import { existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { temp_folder } from "../../../../test/support/index.ts";
import { VmSandbox } from "../../src/index.ts";
import { shell_in } from "../support.ts";

test("runs the usual text tools on the real files", async () => {
  const { output, path } = await shell_in({ "src/a.txt": "pear\napple\npear\n", "data.json": '{"n":[1,2]}' });
  expect(await output("sort src/a.txt | uniq -c | awk '{print $2 $1}'")).toBe("apple1\npear2\n");
  expect(await output("grep -rl apple src; rg -c pear src; find . -name '*.json'; jq '.n | add' data.json")).toBe(
    "src/a.txt\nsrc/a.txt:2\n./data.json\n3\n",
  );
  expect(await output("printf abc | sha256sum | cut -c1-8; seq 1 200000 | wc -l; yes | head -n 2")).toBe(
    "ba7816bf\n200000\ny\ny\n",
  );
  await output("sed -i s/pear/fig/ src/a.txt; cp -r src /tmp/copy; mv /tmp/copy lib; cp data.json src/a.txt");
  await output("echo 'echo $1' > run; chmod +x run; ./run ran > out; ln -s out link; rm data.json");
  expect(readFileSync(join(path, "lib/a.txt"), "utf8")).toBe("fig\napple\nfig\n");
  expect(readFileSync(join(path, "src/a.txt"), "utf8")).toBe('{"n":[1,2]}');
  expect(readFileSync(join(path, "link"), "utf8")).toBe("ran\n");
  expect(statSync(join(path, "run")).mode & 0o100).toBe(0o100);
  expect(existsSync(join(path, "data.json"))).toBe(false);
});

test("keeps any bytes intact, and other lines of an edited file", async () => {
  const bytes = randomBytes(50_000);
  const saved = (line) => Buffer.from(`\xef\xbb\xbf${line}\r\n# caf\xe9 \xd6\xd0\r\n`, "latin1");
  const { output, path } = await shell_in({ bytes, saved: saved("old") });
  const copies = ["{ cat bytes; }", "cat < bytes | cat", "gzip < bytes | gunzip", "base64 bytes | base64 -d"];
  copies.push(`js -e 'process.stdout.write(require("fs").readFileSync(0))' < bytes`);
  for (const copy of copies) {
    await output(`${copy} > copy`);
    expect(readFileSync(join(path, "copy")).equals(bytes), copy).toBe(true);
  }
  await output("cat saved | sed s/old/new/ > piped; sed -i s/old/new/ saved");
  for (const name of ["piped", "saved"]) expect(readFileSync(join(path, name))).toEqual(saved("new"));
  expect(await output("printf '\\xff\\377' | wc -c; echo -ne '\\xff' | wc -c")).toBe("2\n1\n");
});

test("reads lines as text, from a pipe, a file or a descriptor", async () => {
  const { output } = await shell_in({ 名: "é\n中\n" });
  const show = 'do echo "$line ${#line}"; done';
  for (const loop of [`cat 名 | while read line; ${show}`, `while read -u 3 line; ${show} 3< 名`]) {
    expect(await output(loop)).toBe("é 1\n中 1\n");
  }
  expect(await output(`mapfile -t all < 名; for line in "\${all[@]}"; ${show}`)).toBe("é 1\n中 1\n");
});

test("runs background jobs beside the command, and ends them with it", async () => {
  const { output, path } = await shell_in();
  expect(await output("{ until [ -e go ]; do sleep 0.01; done; echo late > late; } & echo ok")).toBe("ok\n");
  const jobs = 'show() { echo "$1${list[1]}"; }; list=(a b); for n in 1 2; do show $n & done; wait';
  expect(await output(`touch go; ${jobs}`)).toBe("1b\n2b\n");
  expect(await output("(exit 3) & wait $!; echo $?; sleep 600 & kill $!; wait $!; echo $?; sleep 0.2")).toBe(
    "3\n143\n",
  );
  expect(existsSync(join(path, "late"))).toBe(false);
});

test("a refused redirect fails alone and says why", async () => {
  const outside = temp_folder({ secret: "classified" });
  const { exec } = await shell_in({ ".git/config": "" });
  const result = await exec(`echo one; echo x > .git/config || echo two; ln -s ${outside}/secret link; cat link`);
  expect(result.stdout).toBe("one\ntwo\n");
  expect(result.stderr).toMatch(/\.git\/config.*read-only.*\n[\s\S]*leads outside/);
  const linked = await exec(`ln -s ${outside} ~/out; ln -s ${outside} /tmp/out; cat ~/out/secret /tmp/out/secret`);
  expect(linked).toMatchObject({ exit_code: 1, stdout: "" });
});

test("a timeout keeps the output so far", async () => {
  const { exec, output } = await shell_in();
  await output("js -e 0");
  const result = await exec("echo shell; js -e 'console.log(\"script\"); for (;;);'", 4000);
  expect(result).toMatchObject({ timed_out: true, stdout: "shell\nscript\n" });
});

test("stops a command at its limits, and the next one works", async () => {
  const limits = { memory_mb: 48, max_file_bytes: 100_000 };
  const { exec, output } = await shell_in({ large: "x".repeat(100_001) }, limits);
  expect((await exec("cat large")).stderr).toContain("max_file_bytes");
  expect((await exec("js -e 'for (;;) console.log(1234567)'")).stderr).toContain("max_file_bytes");
  const hog = await exec("s=$(seq 10000); for ((i = 0; ; i++)); do all[i]=$(echo $i$s); done");
  expect(hog).toMatchObject({ exit_code: 137, stderr: expect.stringContaining("48 MB of memory") });
  expect(await output("echo next")).toBe("next\n");

  const brief = await shell_in({}, { max_command_ms: 300 });
  const spun = await brief.exec("while :; do :; done");
  expect(spun).toMatchObject({ exit_code: 124, stderr: expect.stringContaining("max_command_ms") });
});

test("refuses options that it cannot honour, with the remedy", () => {
  for (const options of [{ network: true }, { network: ["example.test"] }, { read_paths: ["/opt"] }]) {
    expect(() => new VmSandbox(options)).toThrow(/cannot honour.*sandbox-local/);
  }
  expect(() => new VmSandbox({ memory_mb: 1 })).toThrow(/`memory_mb`.*from 32.*it is 1/);
  expect(new VmSandbox({ network: false, write_paths: [] }).capabilities.note).toContain("no native programs");
});
