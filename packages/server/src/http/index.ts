export { RemoteAgent } from "../client/agent.ts";
export { create_handler, type Handler } from "./handler.ts";
export type { EditableGroups, HandlerOptions, ServedAgent, ServedGroup } from "./options.ts";
