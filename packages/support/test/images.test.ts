import { image_info } from "@downcity/support";
import { expect, test } from "vitest";

const base64 = (hex) => Buffer.from(hex.replaceAll(" ", "").padEnd(96, "0"), "hex").toString("base64");
const WEBP = "52494646 00000000 57454250 565038";

test.for([
  ["image/gif", "474946383961 2823 2c01"],
  ["image/webp", `${WEBP}20 00000000 000000 9d012a 2823 2c01`],
  ["image/webp", `${WEBP}4c 00000000 2f 27e34a00`],
  ["image/webp", `${WEBP}58 0a000000 00000000 272300 2b0100`],
  ["image/jpeg", "ffd8 ffe0 0004 0000 ff ffc2 0011 08 012c 2328"],
])("reads the size of %s from %s", ([media_type, hex]) => {
  expect(image_info(base64(hex))).toEqual({ media_type, width: 9000, height: 300 });
});

test.for(["", "not base64!", base64("ffd8 ffe0 0000"), base64("ffd8 ffe0 ffff")])("%j is no image", (data) => {
  expect(image_info(data)).toBeUndefined();
});
