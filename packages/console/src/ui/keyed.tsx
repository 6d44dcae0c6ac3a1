import { Fragment, type ReactNode } from "react";

/** Draws the items of a list that is never reordered, where the position is all the identity that an item has. */
export function each<Item>(items: readonly Item[], draw: (item: Item, index: number) => ReactNode): ReactNode {
  return items.map((item, index) => <Fragment key={index}>{draw(item, index)}</Fragment>);
}
