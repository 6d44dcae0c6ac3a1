// An `entry` is a file that is run or loaded by its path, so that no import leads to it. Each ignored dependency has its
// reason, and knip fails on one that is no longer needed.

/** Tests take our other packages from the checkout, with no line in package.json. */
const for_tests = (...names) => names.map((name) => `@downcity/${name}`);

export default {
  // Our packages name each other as optional peers on purpose, so that npm never asks the registry for one.
  exclude: ["optionalPeerDependencies"],
  treatConfigHintsAsErrors: true,
  ignoreIssues: {
    // The parts of @downcity/agent import its dependencies. test/packaging/bundle.test.ts checks that the lists agree.
    // `#native` is loaded through `require_from`, which knip does not follow.
    "packages/agent/package.json": ["dependencies", "subpaths"],
  },
  workspaces: {
    ".": {
      entry: [
        "scripts/{build,pack}.ts",
        "examples/{start.ts,{edge,plugins}/*.ts,shop/*/*.ts}",
        "test/packaging/{copies/**/*.ts,app/*.mjs,managers/*.cjs}",
        "test/stored/*/{make,code/*}.mjs",
      ],
      // The changesets' config takes its JSON Schema from this dependency of their CLI.
      // Tests find pnpm on PATH.
      ignoreDependencies: ["@changesets/config", "pnpm"],
      ignoreBinaries: ["pg_dump"],
    },
    bench: {
      entry: ["run.mjs", "lib/**/worker.mjs", "{rows,subjects,lib/bill/subjects}/*.mjs"],
      // The benchmarks must compare with the very copies that our packages use.
      ignoreDependencies: ["@vscode/ripgrep", "@anthropic-ai/sandbox-runtime"],
    },
    "packages/agent": { entry: ["src/native.ts"] },
    "packages/cli": {
      ignoreBinaries: ["Xvfb"],
      entry: ["test/serve/fleet/*.mjs"],
      // A config names the provider packages.
      ignoreDependencies: ["@ai-sdk/.+"],
    },
    "packages/console": { entry: ["test/support/project/*.ts"] },
    "packages/host": { entry: ["test/edge/{bare,in-isolate}.ts", "test/support/crash-victim.ts"] },
    "packages/plugin-api": { entry: ["test/types/*.ts"] },
    "packages/sandbox-docker": { ignoreBinaries: ["ldd", "umount"] },
    // A test runs Vite by its path, in the sandbox.
    "packages/sandbox-local": { entry: ["test/matrix/work.ts"], ignoreDependencies: ["vite", ...for_tests("agent")] },
    "packages/sandbox-vm": {
      entry: ["src/{child,guest/*}/main.ts", "src/guest/shell/{zlib,no-turndown}.ts"],
      // The guest programs bundle these two npm packages, which knip takes for Node's modules.
      ignoreDependencies: ["buffer", "events", ...for_tests("agent")],
    },
    "packages/workspace": { ignoreDependencies: for_tests("sandbox-local") },
    "plugins/*": { entry: ["test/*.mjs"], ignoreDependencies: for_tests("agent") },
    "plugins/preset-coding": { ignoreDependencies: for_tests("agent", "sandbox-local") },
    "plugins/undo": {
      entry: ["test/support/victim.ts"],
      ignoreDependencies: for_tests("agent", "sandbox-local"),
    },
    "plugins/permissions": {
      ignoreDependencies: for_tests("agent", "plugin-subagents", "sandbox-local", "sandbox-docker", "sandbox-vm"),
    },
    "plugins/mcp": {
      entry: ["test/servers/{host,http,many,stdio}.mjs", "test/servers/plain.cjs"],
      // The tests start the reference servers by path.
      ignoreDependencies: ["@modelcontextprotocol/server-.+", ...for_tests("agent", "sandbox-local", "sandbox-vm")],
    },
    // The generator adds these to a new project's package.json.
    "templates/*": { ignoreDependencies: ["@downcity/(agent|plugin-api|workspace)"] },
  },
};
