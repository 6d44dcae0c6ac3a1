// What a plugin's isolate has beyond the other guest programs.
import "../platform/globals.ts";
import { DowncityError } from "@downcity/plugin-api";
import { minimatch } from "minimatch";
import path from "path-browserify";
import { needs_node_message } from "../../wire/plugin.ts";
import { fetch, Headers, Request, Response } from "./fetch.ts";

// An import would load the types of this package, which add those of the DOM to the whole project.
require("web-streams-polyfill/polyfill");

const { resolve } = path;
const GLOB_OPTIONS = { platform: "linux", windowsPathsNoEscape: true, nonegate: true, nocomment: true } as const;

Object.assign(path, {
  posix: path,
  // An isolate has no working folder, so a relative path starts at the root.
  resolve: (...paths: string[]) => resolve("/", ...paths),
  matchesGlob: (file: string, pattern: string) => minimatch(file, pattern, { ...GLOB_OPTIONS, optimizationLevel: 2 }),
});

Object.assign(globalThis, {
  fetch,
  Headers,
  Request,
  Response,
  // A plugin's bundle uses these two in place of `node:path`, and of another Node module that it loads late.
  node_path: path,
  needs_node: (module: string) => new DowncityError("PLUGIN_NEEDS_NODE", needs_node_message(module)),
});
