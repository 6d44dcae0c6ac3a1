import { z } from "zod";

const positive = z.int().positive();
const variables = z.record(z.string(), z.union([z.string(), z.number(), z.boolean()]).transform(String));

const oauth = z.strictObject({
  /** For a server that does not let clients register themselves. */
  client_id: z.string().min(1).optional(),
  client_secret: z.string().min(1).optional(),
  /** For a client that is registered with the address `http://localhost:<port>/callback`. */
  callback_port: z.int().min(1).max(65_535).optional(),
  /** Separated by spaces. By default, what the server asks for. */
  scope: z.string().min(1).optional(),
});

export const server = z
  .strictObject({
    /** Only `sse` matters, which is the older transport over HTTP. Otherwise `command` or `url` decides. */
    type: z.enum(["stdio", "http", "streamable-http", "streamableHttp", "sse"]).optional(),

    command: z.string().min(1).optional(),
    args: z.array(z.union([z.string(), z.number().transform(String)])).default([]),
    env: variables.default({}),
    /** Relative to the project. By default the project in the sandbox, and a private folder on the host. */
    cwd: z.string().optional(),
    /** Runs it in the Workspace's sandbox. By default, a server whose command line names code in the project does. */
    sandbox: z.boolean().optional(),
    /** Paths of the project in `args` or `env` from which it takes no code and no settings, so that it may run on the host. */
    data_paths: z.array(z.string().min(1)).default([]),

    url: z.url({ protocol: /^https?$/ }).optional(),
    headers: variables.default({}),
    /** How to sign in. There is no sign-in with `false`, or with an `Authorization` header. */
    oauth: z.union([z.literal(false), oauth]).default({}),

    disabled: z.boolean().default(false),
    /** If the server cannot start, log that and go on without its tools. */
    optional: z.boolean().default(false),
    /** The folders that the server is told to work in, relative to the project. */
    roots: z.array(z.string()).optional(),
    /** Offers only these tools, by the server's names for them. */
    tools: z.array(z.string()).optional(),
    exclude_tools: z.array(z.string()).default([]),
    /** Whether the model finds its tools by search. By default it does when all servers' tools together are large. */
    deferred: z.boolean().optional(),
    /** Lets the model list and read its resources. By default it may, unless `tools` is given. */
    resources: z.boolean().optional(),
    /** Asks before every call, or before calls of these tools. */
    approval: z.union([z.boolean(), z.array(z.string())]).default(false),
    /** Believes a tool's `readOnlyHint`: such tools run side by side, and `approval: true` passes over them. */
    trust_hints: z.boolean().default(false),
  })
  .refine(({ command, url }) => (command === undefined) !== (url === undefined), "give either `command` or `url`");

export const options = z.strictObject({
  mcpServers: z.record(z.string().min(1), server).default({}),
  /** Servers as another client writes them, such as those of a `.mcp.json`. One that is faulty is logged and left out. */
  imported: z.record(z.string().min(1), z.unknown()).default({}),
  /** The folder that the servers' relative paths were written for. A config file sets it. */
  project: z.string().optional(),
  /** Under the host's limit for entering a Workspace, so that the error can name the server. */
  connect_timeout_ms: positive.default(25_000),
  /** How long a call may go with neither a result nor progress. */
  timeout_ms: positive.default(120_000),
  /** The largest message from a stdio server. */
  max_message_bytes: positive.default(32 * 1024 * 1024),
});

export type Options = z.output<typeof options>;
export type OAuthOptions = z.output<typeof oauth>;
export type ServerOptions = z.output<typeof server>;
