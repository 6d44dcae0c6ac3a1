// An image's type and size, from the headers alone: only the few bytes that are needed are decoded.
import { unless_failed } from "@downcity/workspace/checks";

export interface ImageInfo {
  media_type: string;
  width: number;
  height: number;
  /** EXIF's number for how the pixels must be turned. 1 is upright. */
  orientation?: number;
}

type Read = (offset: number, length: number) => DataView;

/** Undefined unless the base64 is a PNG, JPEG, GIF or WebP image. */
export function image_info(data: string): ImageInfo | undefined {
  const text = (offset: number, length: number) =>
    atob(data.slice(Math.floor(offset / 3) * 4, Math.ceil((offset + length) / 3) * 4)).slice(offset % 3);
  const read: Read = (offset, length) =>
    new DataView(Uint8Array.from(text(offset, length), (character) => character.charCodeAt(0)).buffer);
  return unless_failed(() => {
    const start = text(0, 16);
    const head = read(0, 30);
    if (start.startsWith("\x89PNG\r\n\x1a\n") && start.startsWith("IHDR", 12))
      return { media_type: "image/png", width: head.getUint32(16), height: head.getUint32(20) };
    if (/^GIF8[79]a/.test(start))
      return { media_type: "image/gif", width: head.getUint16(6, true), height: head.getUint16(8, true) };
    if (/^RIFF.{4}WEBPVP8/s.test(start)) return { media_type: "image/webp", ...webp_size(start.charAt(15), head) };
    return start.startsWith("\xff\xd8\xff") ? jpeg_info(read) : undefined;
  });
}

/** `kind` ends the first chunk's name: extended, lossless or lossy. */
function webp_size(kind: string, head: DataView) {
  if (kind === "X")
    return { width: (head.getUint32(24, true) & 0xffffff) + 1, height: (head.getUint32(26, true) >>> 8) + 1 };
  if (kind !== "L") return { width: head.getUint16(26, true) & 0x3fff, height: head.getUint16(28, true) & 0x3fff };
  const bits = head.getUint32(21, true);
  return { width: (bits & 0x3fff) + 1, height: ((bits >>> 14) & 0x3fff) + 1 };
}

const FRAME_MARKERS = [0xc0, 0xc1, 0xc2, 0xc3, 0xc5, 0xc6, 0xc7, 0xc9, 0xca, 0xcb, 0xcd, 0xce, 0xcf];
const EXIF = 0x45786966;
const MAX_SEGMENTS = 1000;

function jpeg_info(read: Read): ImageInfo | undefined {
  let orientation: number | undefined;
  for (let at = 2, count = 0; count < MAX_SEGMENTS; count++) {
    const segment = read(at, 9);
    const marker = segment.getUint8(1);
    if (segment.getUint8(0) !== 0xff) return undefined;
    if (FRAME_MARKERS.includes(marker))
      return { media_type: "image/jpeg", width: segment.getUint16(7), height: segment.getUint16(5), orientation };
    if (marker === 0xe1 && segment.getUint32(4) === EXIF)
      orientation ??= unless_failed(() => exif_orientation(read, at + 10));
    // Any number of 0xff may pad a marker.
    at += marker === 0xff ? 1 : 2 + segment.getUint16(2);
  }
}

function exif_orientation(read: Read, tiff: number): number | undefined {
  const head = read(tiff, 8);
  const little = head.getUint8(0) === 0x49;
  const directory = tiff + head.getUint32(4, little);
  const size = read(directory, 2).getUint16(0, little) * 12;
  const entries = read(directory + 2, size);
  for (let at = 0; at < size; at += 12)
    if (entries.getUint16(at, little) === 0x112) return entries.getUint16(at + 8, little);
}
