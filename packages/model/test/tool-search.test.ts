import { expect, test } from "vitest";
import { describe_tools, search_tools } from "../src/tool-search.ts";

const tool = (name, description = "") => ({ type: "function", name, description, inputSchema: { type: "object" } });
const tools = [
  tool("mcp_git_create_issue_comment", "Adds a comment to an issue."),
  tool("mcp_git_create_issue", "Opens an issue in a repository."),
  tool("mcp_git_list_issues", "Lists the issues of a repository."),
  tool("mcp_db_runQuery", "Runs SQL."),
  tool("mcp_wiki_page", "获取页面内容"),
  tool("create", "Makes a folder."),
];
const described = (query) => [...search_tools(tools, query).matchAll(/^(\w+): .*\nInput/gm)].map(([, name]) => name);

test("a search finds by words in any form or script, and by exact names", () => {
  expect(described("Creating issues")).toEqual(["mcp_git_create_issue", "mcp_git_create_issue_comment"]);
  expect(search_tools(tools, "Creating issues")).toMatch(/other matches: .*mcp_git_list_issues/);
  expect(described("queries")).toEqual(["mcp_db_runQuery"]);
  expect(described("页面")).toEqual(["mcp_wiki_page"]);
  expect(described("mcp_wiki_page, mcp_git_create_issue")).toEqual(["mcp_git_create_issue", "mcp_wiki_page"]);
  expect(described("create issue")).toContain("mcp_git_create_issue");
});

test("a search that finds nothing gives every name", () => {
  for (const query of ["", "zebra (.*"]) expect(search_tools(tools, query)).toContain("mcp_db_runQuery, mcp_wiki_page");
});

test("the outline stays short, however many tools and prefixes there are", () => {
  const many = (servers) => Array.from({ length: 5000 }, (_, n) => tool(`mcp_s${n % servers}_get_item${n}`));
  expect(describe_tools(many(2))).toMatch(/^mcp_s0_\* \(2500\): get item0 .*\nmcp_s1_\* \(2500\): get /);
  for (const servers of [2, 5000]) expect(describe_tools(many(servers)).length).toBeLessThan(1250);
});
