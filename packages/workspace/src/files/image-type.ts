/** By the first bytes, in hex: providers refuse an image whose type is not the one declared. */
const IMAGE_TYPES = Object.entries({
  "image/png": /^89504e470d0a1a0a/,
  "image/jpeg": /^ffd8ff/,
  "image/gif": /^474946383[79]61/,
  "image/webp": /^52494646.{8}57454250/,
});

/**
 * The media type of an image that models can see, from its first 12 bytes.
 * @internal
 */
export function image_type(bytes: Uint8Array): string | undefined {
  const signature = Buffer.from(bytes.subarray(0, 12)).toString("hex");
  return IMAGE_TYPES.find(([, pattern]) => pattern.test(signature))?.[0];
}
