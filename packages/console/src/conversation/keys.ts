import type { KeyboardEvent } from "react";

export const TOUCH = matchMedia("(pointer: coarse)");

/** Whether the key belongs to an IME. Safari ends a composition before its Enter, and marks that by its code alone. */
export function is_composing(event: KeyboardEvent): boolean {
  return event.nativeEvent.isComposing || event.keyCode === 229;
}

/** Enter sends. With Shift, or on a touch screen, it adds a line. */
export function is_send_key(event: KeyboardEvent): boolean {
  const adds_line = event.shiftKey || (TOUCH.matches && !event.ctrlKey && !event.metaKey);
  return event.key === "Enter" && !adds_line && !is_composing(event);
}
