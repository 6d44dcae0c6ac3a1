// What a fragment may take from the text around it. An example that is run gets none of these.
declare const Agent: typeof import("@downcity/agent").Agent;
declare const Group: typeof import("@downcity/agent").Group;
declare const agent: import("@downcity/agent").Agent;
declare const members: import("@downcity/agent").Agent[];
declare const model: import("@downcity/agent").LanguageModel;
declare const chat: import("@downcity/agent").GroupSession;
declare const workspace: import("@downcity/workspace").Workspace;
declare const federation_url: string;
declare const user_token: string;
