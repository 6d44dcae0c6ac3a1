import { memo, type ReactNode } from "react";
import { Boundary } from "../ui/boundary.tsx";

const PAGE = 50;

/** One thing in a conversation. It is drawn again only when one of its `facts` changes. */
export interface Row {
  /** The index of its message in the whole history. A row between two messages has an index halfway between theirs. */
  index: number;
  /** Tells apart rows that stand between messages, and so may share an index. */
  key?: string;
  facts: unknown[];
  draw(): ReactNode;
}

/**
 * Draws rows in pages that keep their bounds as the history grows at either end. React then skips the pages that did not
 * change, and the browser those that are out of sight, so a long history costs little more than a short one.
 */
export function Pages({ rows, between = [] }: { rows: Row[]; between?: readonly Row[] | undefined }) {
  const all = between.length === 0 ? rows : [...rows, ...between].sort((a, b) => a.index - b.index);
  const pages = Map.groupBy(all, (row) => Math.floor(Math.max(row.index, 0) / PAGE));
  return [...pages].map(([number, page]) => <Page key={number} rows={page} />);
}

function is_same({ facts }: Row, other: Row | undefined): boolean {
  return facts.length === other?.facts.length && facts.every((fact, at) => fact === other.facts[at]);
}

const Page = memo(
  function Page({ rows }: { rows: Row[] }) {
    return (
      <div className="rows">
        {rows.map((row) => (
          <Drawn key={row.key ?? row.index} row={row} />
        ))}
      </div>
    );
  },
  (a, b) => a.rows.length === b.rows.length && a.rows.every((row, at) => is_same(row, b.rows[at])),
);

const Drawn = memo(
  function Drawn({ row }: { row: Row }) {
    return <Boundary>{row.draw()}</Boundary>;
  },
  (a, b) => is_same(a.row, b.row),
);
