/** The SHA-256 of a text, in hex. It uses Web Crypto, since this package also runs without Node. */
export async function sha256_hex(text: string): Promise<string> {
  const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", new TextEncoder().encode(text)));
  return Array.from(digest, (byte) => byte.toString(16).padStart(2, "0")).join("");
}
