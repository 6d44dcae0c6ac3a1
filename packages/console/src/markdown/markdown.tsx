// Markdown becomes React elements and never HTML, so nothing that a model writes can run or load anything.
import { ImageOff } from "lucide-react";
import type { MarkedToken, Token, Tokens } from "marked";
import { createContext, memo, type ReactNode, use, useState } from "react";
import { FileDiffs } from "../tools/panels.tsx";
import { revealed } from "../ui/format.ts";
import { each } from "../ui/keyed.tsx";
import { Link } from "../ui/link.tsx";
import { CopyButton } from "../ui/parts.tsx";
import { Blocks } from "./blocks.ts";

const MAX_DEPTH = 32;
/** The depth of the highest heading of the text. */
const TopHeading = createContext(1);

export const Markdown = memo(function Markdown({ text }: { text: string }) {
  const [blocks] = useState(() => new Blocks());
  const tokens = blocks.of(text);
  const top = tokens.reduce((least, token) => (token.type === "heading" ? Math.min(least, token.depth) : least), 6);
  return (
    <div className="markdown">
      <TopHeading value={top}>
        {each(tokens, (token) => (
          <Block token={token} />
        ))}
      </TopHeading>
    </div>
  );
});

const Block = memo(function Block({ token }: { token: Token }) {
  return draw(token as MarkedToken, 0);
});

function draw(token: MarkedToken, depth: number): ReactNode {
  if (depth > MAX_DEPTH) return token.raw;
  const inside = (tokens: Token[]) => each(tokens, (child) => draw(child as MarkedToken, depth + 1));
  switch (token.type) {
    case "space":
    case "def":
      return null;
    case "text":
      return token.tokens ? inside(token.tokens) : decoded(token.raw);
    case "escape":
      return token.text;
    case "html":
      return token.block ? <p className="verbatim">{token.raw.trimEnd()}</p> : token.raw;
    case "paragraph":
      return <p dir="auto">{inside(token.tokens)}</p>;
    case "heading":
      return <Heading depth={token.depth}>{inside(token.tokens)}</Heading>;
    case "strong":
    case "em":
    case "del":
    case "blockquote":
      return <token.type>{inside(token.tokens)}</token.type>;
    case "br":
    case "hr":
      return <token.type />;
    case "codespan":
      return <code>{token.text}</code>;
    case "code":
      return token.lang === "diff" && token.text.startsWith("diff --git ") ? (
        <FileDiffs diff={token.text} />
      ) : (
        <Code token={token} />
      );
    case "list":
      return token.ordered ? (
        <ol start={Number(token.start)}>{inside(token.items)}</ol>
      ) : (
        <ul>{inside(token.items)}</ul>
      );
    case "list_item":
      return <li data-task={token.task || undefined}>{inside(token.tokens)}</li>;
    case "checkbox":
      return (
        <input type="checkbox" checked={token.checked} disabled aria-label={token.checked ? "Done" : "Not done"} />
      );
    case "link":
      if (token.autolink) return <Link href={token.href}>{token.text}</Link>;
      if (URL.canParse(decoded(token.href)) || token.text.includes(token.href))
        return <Link href={decoded(token.href)}>{inside(token.tokens)}</Link>;
      // A relative link names a file of the project, which the page cannot open.
      return (
        <>
          {inside(token.tokens)} (<code>{revealed(decoded(token.href))}</code>)
        </>
      );
    case "image":
      return (
        <span className="unloaded" title={`Images are not loaded: ${token.href.slice(0, 200)}`}>
          <ImageOff /> {decoded(token.text) || "Image"}
        </span>
      );
    case "table": {
      const cells = (Cell: "th" | "td", row: Tokens.TableCell[]) => (
        <tr>
          {each(row, ({ align, tokens }) => (
            <Cell style={{ textAlign: align ?? undefined }}>{inside(tokens)}</Cell>
          ))}
        </tr>
      );
      return (
        <div className="table">
          <table>
            <thead>{cells("th", token.header)}</thead>
            <tbody>{each(token.rows, (row) => cells("td", row))}</tbody>
          </table>
        </div>
      );
    }
  }
}

/** The page's title is the only heading of level 1. A screen reader is told that the text's highest is of level 2. */
function Heading({ depth, children }: { depth: number; children: ReactNode }) {
  const Tag = `h${Math.min(depth + 1, 6)}` as "h2";
  return (
    <Tag dir="auto" aria-level={Math.max(depth - use(TopHeading), 0) + 2}>
      {children}
    </Tag>
  );
}

function Code({ token }: { token: Tokens.Code }) {
  return (
    <div className="code">
      <div className="code-head">
        <span>{token.lang?.split(/\s/)[0]}</span>
        <CopyButton text={token.text} label="Copy code" />
      </div>
      <pre>{token.text}</pre>
    </div>
  );
}

/** Resolves character references. The browser's parser is given one reference at a time, and no other text. */
function decoded(text: string): string {
  return text.replace(/&#?\w{1,32};/g, (reference) => {
    const area = document.createElement("textarea");
    area.innerHTML = reference;
    return area.value;
  });
}
