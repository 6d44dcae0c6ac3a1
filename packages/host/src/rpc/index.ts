export type { AcpOptions } from "./options.ts";
export { type AcpServer, serve_acp } from "./server.ts";
