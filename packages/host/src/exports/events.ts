// A turn's events for a client. This loads nothing else of the host.

export { NO_USAGE } from "@downcity/model/usage";
export { EventDeduplicator } from "../history/deduplicator.ts";
export { EventFeed } from "../history/event-feed.ts";
