import { execFileSync } from "node:child_process";
import { plan_layout } from "@downcity/workspace/supervisor";
import { expect, test } from "vitest";
import { temp_folder } from "../../../../test/support/index.ts";
import { seatbelt_script } from "../../src/platforms/macos.ts";

test("the Seatbelt profile names what is open, protected and hidden", () => {
  const root = temp_folder({
    "project/.git/config": "",
    "project/.env": "",
    "storage/home/file": "",
    "scratch/empty": "",
  });
  const policy = {
    hidden: [`${root}/storage`, `${root}/project/.env`],
    read_only: [`${root}/project/.git/config`],
    git_folders: [],
  };
  const context = { workspace_path: `${root}/project`, home_path: `${root}/storage/home` };
  const scratch = Object.fromEntries(
    ["root", "temp", "shared", "empty"].map((name) => [name, `${root}/scratch/${name}`]),
  );
  const layout = plan_layout(context, { policy, scratch }, { read: [], write: [] });
  const script = seatbelt_script(layout, policy.hidden, scratch, false, undefined);
  const words = execFileSync("sh", ["-c", `printf '%s\\0' ${script}`], { encoding: "utf8" }).split("\0");
  const rules = words[words.indexOf("-p") + 1].split(/^(?=\()/m);
  // Seatbelt obeys the last rule that matches.
  const verdict = (operation, path) =>
    rules
      .filter((rule) => new RegExp(`^\\((allow|deny) file-${operation}\\*`).test(rule))
      .findLast((rule) =>
        [...rule.matchAll(/\(subpath "(.*?)"\)/g)].some(([, top]) => `${root}/${path}/`.startsWith(`${top}/`)),
      )
      ?.slice(1, 5) === "allo";
  const paths = ["project/a", "project/.git/config", "project/.env", "storage/log", "storage/home/file", "beside"];
  expect(paths.filter((path) => verdict("read", path))).toEqual([
    "project/a",
    "project/.git/config",
    "storage/home/file",
  ]);
  expect(paths.filter((path) => verdict("write", path))).toEqual(["project/a", "storage/home/file"]);
  expect(rules.join("")).not.toMatch(/\(allow network\*\)|\(allow default|trustd|vscode|\.idea/);
  expect(seatbelt_script(layout, policy.hidden, scratch, true, undefined)).toContain("com.apple.trustd.agent");
});
