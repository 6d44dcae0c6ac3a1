import { createHash } from "node:crypto";
import { crc32, deflateSync } from "node:zlib";

/** A PNG as base64. `row` gives each row's RGBA bytes. By default they are noise from `seed`, which does not compress. */
export function png(width, height, { seed = 0, row = undefined } = {}) {
  const noise = (y) =>
    createHash("shake128", { outputLength: width * 4 })
      .update(`${seed} ${y}`)
      .digest();
  const rows = Array.from({ length: height }, (_, y) => [Buffer.of(0), (row ?? noise)(y)]);
  const header = Buffer.from([...number(width), ...number(height), 8, 6, 0, 0, 0]);
  const pixels = deflateSync(Buffer.concat(rows.flat()), { level: row ? 1 : 0 });
  const chunks = [chunk("IHDR", header), chunk("IDAT", pixels), chunk("IEND", Buffer.of())];
  return Buffer.concat([Buffer.from("89504e470d0a1a0a", "hex"), ...chunks]).toString("base64");
}

export const image = (data, media_type = "image/png") => ({ type: "image", data, media_type });

/** A PDF with a page for each list of lines. */
export function pdf(...pages) {
  const objects = [
    "<< /Type /Catalog /Pages 2 0 R >>",
    `<< /Type /Pages /Count ${pages.length} /Kids [${pages.map((_, index) => `${4 + index * 2} 0 R`).join(" ")}] >>`,
    "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>",
    ...pages.flatMap((lines, index) => {
      const text = `BT /F 12 Tf 14 TL 72 720 Td ${lines.map((line) => `(${line}) '`).join(" ")} ET`;
      const page = `/MediaBox [0 0 612 792] /Resources << /Font << /F 3 0 R >> >> /Contents ${5 + index * 2} 0 R`;
      return [`<< /Type /Page /Parent 2 0 R ${page} >>`, `<< /Length ${text.length} >>\nstream\n${text}\nendstream`];
    }),
  ];
  let file = "%PDF-1.4\n";
  let table = `xref\n0 ${objects.length + 1}\n0000000000 65535 f \n`;
  for (const [index, object] of objects.entries()) {
    table += `${String(file.length).padStart(10, "0")} 00000 n \n`;
    file += `${index + 1} 0 obj\n${object}\nendobj\n`;
  }
  const trailer = `trailer\n<< /Size ${objects.length + 1} /Root 1 0 R >>\nstartxref\n${file.length}\n%%EOF\n`;
  return Buffer.from(file + table + trailer, "latin1");
}

function number(value) {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(value);
  return bytes;
}

function chunk(type, data) {
  const body = Buffer.concat([Buffer.from(type), data]);
  return Buffer.concat([number(data.length), body, number(crc32(body))]);
}
