export interface Manager {
  install: string;
  test: string;
  /** Runs the project's `downcity` command with the words that follow. */
  downcity: string;
  pack: string;
  /** The settings that a project needs under this manager, by file. */
  files?: Record<string, string>;
}

const PNPM_SETTINGS = `# These ship prebuilt, so their install scripts need not run.
allowBuilds:
  esbuild: false
  isolated-vm: false
`;

/** Yarn 1 ignores these. */
const YARN_SETTINGS = `# The downcity command needs its packages as real files.
nodeLinker: node-modules
# \`yarn pack\` prints the compiler's errors. With only a log file, it fails whenever that file is slow to open.
enableInlineBuilds: true
`;

export const MANAGERS = {
  npm: { install: "npm install", test: "npm test", downcity: "npm run downcity --", pack: "npm pack" },
  pnpm: {
    install: "pnpm install",
    test: "pnpm test",
    downcity: "pnpm downcity",
    pack: "pnpm pack",
    files: { "pnpm-workspace.yaml": PNPM_SETTINGS },
  },
  yarn: {
    install: "yarn install",
    test: "yarn test",
    downcity: "yarn downcity",
    pack: "yarn pack",
    files: { ".yarnrc.yml": YARN_SETTINGS },
  },
  // `bun test` would start Bun's own test runner.
  bun: { install: "bun install", test: "bun run test", downcity: "bun run downcity", pack: "bun pm pack" },
} satisfies Record<string, Manager>;
export type ManagerName = keyof typeof MANAGERS;

/** The manager that started this process, or else npm. Each gives its name first in this variable. */
export function running_manager(): ManagerName {
  const name = process.env.npm_config_user_agent?.split("/")[0] ?? "";
  return Object.hasOwn(MANAGERS, name) ? (name as ManagerName) : "npm";
}

/** The templates give npm's commands. */
export function with_commands(text: string, manager: Manager): string {
  const jobs = ["install", "test", "downcity", "pack"] as const;
  return jobs.reduce((result, job) => result.replaceAll(MANAGERS.npm[job], manager[job]), text);
}
