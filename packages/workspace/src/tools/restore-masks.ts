import { DowncityError } from "../protocol/errors.ts";
import { MASK, type Masks } from "../protocol/masks.ts";

/** How a mask may come back when the model shortens it, or copies it from a session of format 1. */
const UNNAMED = "[redacted]";

/**
 * Puts the secrets that a file holds back in place of their masks, in text that is about to go into that file. Any other
 * mask is refused: it would destroy a key, or carry one into a file where it was not.
 */
export function restore_masks(text: string, masks: Masks, path: string, holds: (text: string) => boolean): string {
  if (!text.includes("[redacted")) return text;
  const refuse = (fault: string) => new DowncityError("SECRET_MASKED", `${path} was not changed. ${fault}`);
  const restored = text.replace(MASK, (mask) => {
    const secret = masks.secret_of(mask);
    const has_secret = secret !== undefined && holds(secret);
    if (has_secret !== holds(mask)) return has_secret ? secret : mask;
    if (has_secret) throw refuse(`It holds both a secret and the text ${mask}. Edit around them.`);
    throw refuse(
      `${mask} stands for a secret that this file does not hold. Refer to its variable, or ask the user to put it in.`,
    );
  });
  const is_dropped = (secret: string) => holds(secret) && !restored.includes(secret);
  if (text.includes(UNNAMED) && !holds(UNNAMED) && masks.forms.some(is_dropped)) {
    throw refuse(`${UNNAMED} would replace a secret. Read the file again, and copy each mask whole.`);
  }
  return restored;
}
