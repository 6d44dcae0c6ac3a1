import { sha1 } from "@noble/hashes/legacy.js";
import { sha256, sha384, sha512 } from "@noble/hashes/sha2.js";
import { bytesToHex } from "@noble/hashes/utils.js";
import { native } from "./native.ts";
import { view_of } from "./text.ts";

const DIGESTS = { "SHA-1": sha1, "SHA-256": sha256, "SHA-384": sha384, "SHA-512": sha512 };

export const crypto = {
  getRandomValues<View extends ArrayBufferView>(view: View): View {
    if (view.byteLength > 65_536) throw new DOMException("At most 65,536 bytes at once.", "QuotaExceededError");
    view_of(view).set(native("random", view.byteLength));
    return view;
  },

  randomUUID(): string {
    const bytes = native("random", 16).map((byte, at) => {
      if (at === 6) return (byte & 0x0f) | 0x40;
      return at === 8 ? (byte & 0x3f) | 0x80 : byte;
    });
    return bytesToHex(bytes).replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
  },

  subtle: {
    async digest(algorithm: string | { name: string }, data: ArrayBufferView | ArrayBuffer): Promise<ArrayBuffer> {
      const name = (typeof algorithm === "string" ? algorithm : algorithm.name).toUpperCase();
      if (!Object.hasOwn(DIGESTS, name)) throw new DOMException(`Unknown digest ${name}.`, "NotSupportedError");
      return DIGESTS[name as keyof typeof DIGESTS](view_of(data)).buffer as ArrayBuffer;
    },
  },
};
