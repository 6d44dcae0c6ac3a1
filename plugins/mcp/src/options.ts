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

/** How to sign in to a server. By default the plugin finds the authorisation server, registers a client and uses PKCE. */
export interface McpOAuth extends z.input<typeof oauth> {}

export const server = z
  .strictObject({
    /** Only `sse` matters, which is the older transport over HTTP. Otherwise `command` or `url` decides. */
    type: z.enum(["stdio", "http", "streamable-http", "streamableHttp", "sse"]).optional(),

    /** Starts a stdio server. No shell reads this or `args`, and `${NAME}` is not expanded. */
    command: z.string().min(1).optional(),
    args: z.array(z.union([z.string(), z.number().transform(String)])).default([]),
    /**
     * Its variables. It gets none of the Workspace's. On the host it also gets `HOME`, `LOGNAME`, `PATH`, `SHELL`,
     * `TERM` and `USER`, and that `PATH` has no folder of the project's.
     */
    env: variables.default({}),
    /** Relative to the project. By default the project in the sandbox, and a private folder on the host. */
    cwd: z.string().optional(),
    /**
     * Runs it in the Workspace's sandbox. By default, a server does if its `command`, `cwd` or script is in the
     * project. A folder above the project counts as the project, and so does any other with a Downcity config. `false`
     * says that a word which looks like a project's path is none, as in `npx some-cli mcp` beside a folder `mcp`.
     */
    sandbox: z.boolean().optional(),
    /**
     * Paths of the project in `args` or `env` from which it takes no code and no settings, so that it may run on the
     * host. They are passed as full paths, and may not pass through a link.
     */
    data_paths: z.array(z.string().min(1)).default([]),

    /** The address of a streamable HTTP server, or with `type: sse` of one with the older transport. */
    url: z.url({ protocol: /^https?$/ }).optional(),
    headers: variables.default({}),
    /** How to sign in. There is no sign-in with `false`, or with an `Authorization` header. */
    oauth: z.union([z.literal(false), oauth as z.ZodType<OAuthOptions, McpOAuth>]).default({}),

    disabled: z.boolean().default(false),
    /** If the server cannot start, log that and go on without its tools. Otherwise entering the Workspace fails. */
    optional: z.boolean().default(false),
    /**
     * The folders that the server is told to work in, relative to the project. By default an HTTP server is told of
     * none, and a stdio server of the project. One whose `args` name a folder is told of none, because servers such as
     * server-filesystem would use the roots in place of that folder.
     */
    roots: z.array(z.string()).optional(),
    /** Offers only these tools, by the server's names for them. One that the server does not list is logged. */
    tools: z.array(z.string()).optional(),
    /** Leaves these tools out. A name that the server does not list at start is an error. */
    exclude_tools: z.array(z.string()).default([]),
    /**
     * Whether the model finds its tools by search. By default it does when the tools of all servers that leave this out
     * pass 16,000 characters.
     */
    deferred: z.boolean().optional(),
    /** Lets the model list and read its resources. By default it may, unless `tools` is given. */
    resources: z.boolean().optional(),
    /**
     * `true` asks before every call and every use of a resource. A list asks before calls of those tools, and a name
     * that the server does not list at start is an error.
     */
    approval: z.union([z.boolean(), z.array(z.string())]).default(false),
    /**
     * Believes a tool's `readOnlyHint`: such tools count as `read_only`, and `approval: true` does not ask about them.
     */
    trust_hints: z.boolean().default(false),
  })
  .refine(({ command, url }) => (command === undefined) !== (url === undefined), "give either `command` or `url`");

/** One server, in the shape that other MCP clients use. Give either `command` or `url`. */
export interface McpServer extends z.input<typeof server> {}

export const options = z.strictObject({
  /** The servers, by name. */
  mcpServers: z.record(z.string().min(1), server as z.ZodType<ServerOptions, McpServer>).default({}),
  /**
   * Servers as another client writes them, such as those of a `.mcp.json`. Each is `optional`, a faulty one is logged
   * and left out, and an unknown key is ignored. One of the same name in `mcpServers` wins.
   */
  imported: z.record(z.string().min(1), z.unknown()).default({}),
  /**
   * The folder that the servers were set up for. A config sets it to its project. In a Workspace elsewhere, such as a
   * Group's own, a `command` that cannot start is logged and left out.
   */
  project: z.string().optional(),
  /**
   * How long a server has to start and list its tools. Keep it under the Agent's `plugin_timeout_ms`, so that the error
   * can name the server.
   */
  connect_timeout_ms: positive.default(25_000),
  /** How long a call may go with neither a result nor progress. A wait for the user does not count. */
  timeout_ms: positive.default(120_000),
  /** The largest message from a stdio server. */
  max_message_bytes: positive.default(32 * 1024 * 1024),
});

export type Options = z.output<typeof options>;
export type OAuthOptions = z.output<typeof oauth>;
export type ServerOptions = z.output<typeof server>;
