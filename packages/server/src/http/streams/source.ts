/** A subscription that can tell when its session has dropped it, as closing a session does. */
export interface Hearing {
  is_heard(): boolean;
  stop(): void;
}

export type Source<Event = unknown> = (listener: (event: Event) => void) => Hearing;

export function source_of<Event>(controller: {
  listen(listener: (event: Event) => void): () => void;
  journal: { listeners: ReadonlySet<unknown> };
}): Source<Event> {
  return (listener) => ({
    stop: controller.listen(listener),
    is_heard: () => controller.journal.listeners.has(listener),
  });
}
