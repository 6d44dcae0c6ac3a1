export { type ChatHandlerOptions, create_chat_handler } from "./handler.ts";
export type { ChatData, ChatMetadata } from "./types.ts";
