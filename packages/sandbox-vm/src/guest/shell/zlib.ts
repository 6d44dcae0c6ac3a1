// What just-bash uses of node:zlib.
import { gunzipSync as gunzip, gzipSync as gzip } from "fflate";

export const constants = { Z_BEST_COMPRESSION: 9, Z_BEST_SPEED: 1, Z_DEFAULT_COMPRESSION: 6 };

export function gzipSync(data: Uint8Array, { level }: { level: 1 | 9 }): Uint8Array {
  return gzip(data, { level, mtime: 0 });
}

export function gunzipSync(data: Uint8Array, { maxOutputLength = Infinity } = {}): Uint8Array {
  const plain = gunzip(data);
  if (plain.length > maxOutputLength) throw new RangeError(`The data unpacks to over ${maxOutputLength} bytes.`);
  return plain;
}
