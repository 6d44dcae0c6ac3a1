// The layers of docs/architecture.md. `npm run lint` checks every import in a `src` folder against them, of types too.

const CONTRACTS = ["workspace/src/protocol", "workspace/src/checks", "workspace/src/async", "plugin-api"];
const CORE = [...CONTRACTS, "support", "records", "model", "host"];

/** What each folder of packages/ may import of ours, besides itself. A package with no row may import nothing of ours. */
const MAY_IMPORT = {
  "workspace/src/protocol": [],
  "workspace/src/checks": ["workspace/src/protocol"],
  "workspace/src/async": ["workspace/src/protocol"],
  "plugin-api": ["workspace/src/protocol", "workspace/src/async"],
  federation: ["workspace/src/protocol", "workspace/src/checks"],
  support: CONTRACTS,
  records: [...CONTRACTS, "support"],
  model: [...CONTRACTS, "support"],
  host: [...CORE, "workspace/src/storage/memory", "workspace/src/shell/screen"],
  group: [...CORE, "workspace/src/storage/memory"],
  server: [...CORE, "group"],
  config: [...CORE, "group", "workspace"],
  acp: [...CORE, "workspace"],
  testing: [...CORE, "workspace"],
  agent: [...CORE, "group", "server", "config", "acp", "testing"],
  "sandbox-local": ["workspace"],
  "sandbox-docker": ["workspace"],
  "storage-postgres": ["workspace"],
  "sandbox-vm": ["workspace", "plugin-api", "support"],
  cli: ["workspace", "plugin-api", "agent", "plugins/mcp", "sandbox-vm/src/plugin"],
  console: ["agent/src/client", "workspace/src/shell/screen"],
};

/** These run outside Node too. */
const PORTABLE = [
  ...CORE,
  "workspace/src/storage/memory",
  "workspace/src/shell/screen",
  "federation",
  "group",
  "server",
  "agent",
];

/** The host's folders, lowest first. None imports a later one. */
const HOST = "hooks tools model history turn session plugins agent exports".split(" ");

const paths = (names, root = "packages") =>
  names.map((name) => (name.startsWith("plugins/") ? `^${name}/` : `^${root}/${name}[/.]`));
const OURS = "^(packages|plugins|templates)/";
const forbid = (name, from, to) => ({ name, severity: "error", from, to });

module.exports = {
  forbidden: [
    forbid("cycle", {}, { circular: true }),
    forbid("unresolved", {}, { couldNotResolve: true }),
    forbid("node-module", { path: paths(PORTABLE) }, { dependencyTypes: ["core"] }),
    forbid(
      "plugin",
      { path: "^(plugins/(?!preset-)[^/]+/)" },
      { path: OURS, pathNot: ["^$1", ...paths(["plugin-api"])] },
    ),
    forbid("preset", { path: "^plugins/preset-" }, { path: OURS, pathNot: ["^plugins/", ...paths(["plugin-api"])] }),
    forbid(
      "no-row",
      { path: "^((?:packages|templates)/[^/]+/)", pathNot: paths(Object.keys(MAY_IMPORT)) },
      { path: OURS, pathNot: "^$1" },
    ),
    ...Object.entries(MAY_IMPORT).map(([name, allowed]) =>
      forbid(`layer-${name}`, { path: paths([name]) }, { path: OURS, pathNot: paths([name, ...allowed]) }),
    ),
    ...HOST.map((name, index) =>
      forbid(
        `host-${name}`,
        { path: paths([name], "packages/host/src") },
        { path: "^packages/host/src/", pathNot: paths(HOST.slice(0, index + 1), "packages/host/src") },
      ),
    ),
  ],
  options: {
    doNotFollow: { path: "node_modules" },
    tsPreCompilationDeps: true,
    enhancedResolveOptions: {
      exportsFields: ["exports"],
      conditionNames: ["@downcity/source", "import", "node", "types", "default"],
    },
  },
};
