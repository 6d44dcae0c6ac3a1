// A turn's events for a client. This loads nothing else of the host.
export { EventDeduplicator } from "../history/deduplicator.ts";
export { EventFeed } from "../history/event-feed.ts";
export { NO_USAGE } from "../model/usage.ts";
