// What a fragment may take from the text around it. An example that is run gets none of these.
declare const Agent: typeof import("@downcity/agent").Agent;
declare const Group: typeof import("@downcity/agent").Group;
declare const Embassy: typeof import("@downcity/federation").Embassy;
declare const LocalSandbox: typeof import("@downcity/sandbox-local").LocalSandbox;
declare const Shell: typeof import("@downcity/workspace").Shell;
declare const Workspace: typeof import("@downcity/workspace").Workspace;
declare const agent: import("@downcity/agent").Agent;
declare const members: import("@downcity/agent").Agent[];
declare const model: import("@downcity/agent").LanguageModel;
declare const plugins: import("@downcity/plugin-api").Plugin[];
declare const chat: import("@downcity/agent").GroupSession;
declare const session: import("@downcity/agent/client").RemoteSession;
declare const workspace: import("@downcity/workspace").Workspace;
declare const shop: typeof workspace;
declare const blog: typeof workspace;
declare const federation_url: string;
declare const user_token: string;
declare const url: string;
declare const token: string;

// What the reader writes.
declare module "*.ts";
declare const options: object;
declare function render(view: unknown): void;
declare function map_workspace(...args: unknown[]): import("@downcity/workspace").WorkspaceLike;
// biome-ignore lint/suspicious/noExplicitAny: the docs leave these to the reader
declare const boot: any, start_box: any;
