import type { ReactNode } from "react";

/** A link to another site, which opens in a new tab. Any other address leaves its text as text. */
export function Link({ href, children }: { href: string; children: ReactNode }) {
  const url = URL.parse(href);
  // A link to this page could replace its token.
  if (!url || !/^(https?|mailto):$/.test(url.protocol) || url.origin === location.origin) return children;
  return (
    <a href={url.href} title={url.href} target="_blank" rel="noopener noreferrer">
      {children}
    </a>
  );
}
