// A session that belongs to a user has an id that ends with a mark made from that user's name. So one user's ids can
// neither name nor clash with another's, and each user's logs can lie in a folder of their own.
import { invalid_option, text_option } from "@downcity/workspace/checks";
import { sha256_hex } from "./hash.ts";

const MARK = /(?<=\.)dcu[0-9a-f]{25}$/;

/** The mark that an id ends with, if it is that of a user's session. */
export function mark_in(id: string): string | undefined {
  return MARK.exec(id)?.[0];
}

export async function mark_of(user: string | undefined): Promise<string | undefined> {
  if (user === undefined) return undefined;
  // As JSON, lone surrogates stay distinct.
  const hash = await sha256_hex(JSON.stringify(text_option("user", user)));
  return `dcu${hash.slice(0, 25)}`;
}

/** The id of the session that the user with this mark means by `id`. It is never that of another user's. */
export function marked_id(mark: string | undefined, id: string): string {
  return mark === undefined || mark_in(text_option("id", id)) === mark ? id : `${id}.${mark}`;
}

/** Refuses a new session whose id and `user` disagree. */
export async function check_owner({ id, user }: { id: string; user?: string | undefined }): Promise<void> {
  if (mark_in(id) !== (await mark_of(user))) throw invalid_option("id", "one that suits the session's `user`", id);
}
