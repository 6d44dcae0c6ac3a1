import { ArrowDown } from "lucide-react";
import { type ReactNode, type Ref, useImperativeHandle, useLayoutEffect, useRef, useState } from "react";
import { useAction } from "../state/errors.ts";
import { counted } from "../ui/format.ts";
import { Button, IconButton, Notice } from "../ui/parts.tsx";

/** In pixels: how near the end counts as being there, and how near the top asks for the page before. */
const AT_END = 24;
const NEAR_TOP = 400;

export interface ScrollerHandle {
  to_end(): void;
}

interface ScrollerProps {
  ref: Ref<ScrollerHandle>;
  /** How many messages come before the first that is loaded. */
  start: number;
  load_earlier(): Promise<void>;
  children: ReactNode;
}

/** Follows the end of a conversation until the reader scrolls away, and holds their place when earlier pages arrive. */
export function Scroller({ ref, start, load_earlier, children }: ScrollerProps) {
  const box = useRef<HTMLDivElement>(null);
  const last = useRef({ follows: true, top: 0, below: 0, start });
  const [is_away, set_away] = useState(false);
  const earlier = useAction();

  function to_end() {
    last.current.follows = true;
    box.current?.scrollTo(0, box.current.scrollHeight);
    set_away(false);
  }
  useImperativeHandle(ref, () => ({ to_end }));

  useLayoutEffect(() => {
    const element = box.current as HTMLElement;
    const observer = new ResizeObserver(() => {
      if (last.current.follows) element.scrollTo(0, element.scrollHeight);
      last.current.below = element.scrollHeight - element.scrollTop;
    });
    for (const target of [element, ...element.children]) observer.observe(target);
    return () => observer.disconnect();
  }, []);

  useLayoutEffect(() => {
    if (start < last.current.start) box.current?.scrollTo(0, box.current.scrollHeight - last.current.below);
    last.current.start = start;
  }, [start]);

  function on_scroll({ scrollTop: top, scrollHeight, clientHeight }: HTMLElement) {
    const below = scrollHeight - top;
    const went_up = top < last.current.top;
    // Content that grows also leaves the end, so only a move upwards means that the reader did.
    const follows = below - clientHeight < AT_END || (last.current.follows && !went_up);
    Object.assign(last.current, { follows, top, below });
    set_away(!follows);
    if (went_up && top < NEAR_TOP && start > 0) void earlier.run(load_earlier);
  }

  return (
    <div className="scroller-frame">
      <div
        ref={box}
        className="scroller"
        role="log"
        aria-label="Conversation"
        aria-live="off"
        // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it.
        tabIndex={0}
        onClickCapture={({ target }) => {
          // What a card's button brings up is read from its start, so the end is no longer followed.
          if ((target as Element).closest("[data-place=card] > .actions button")) last.current.follows = false;
        }}
        onScroll={(event) => on_scroll(event.currentTarget)}
      >
        <div className="thread">
          {start > 0 && (
            <div className="earlier">
              <Button look="quiet" aria-busy={earlier.busy} onClick={() => earlier.run(load_earlier)}>
                Show earlier ({counted(start, "message")})
              </Button>
              <Notice error={earlier.error} />
            </div>
          )}
          {children}
        </div>
      </div>
      {is_away && <IconButton icon={ArrowDown} label="Jump to the latest" data-look="jump" onClick={to_end} />}
    </div>
  );
}
