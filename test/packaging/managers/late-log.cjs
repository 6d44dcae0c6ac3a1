// As on a busy machine, Yarn's log of the prepack script opens late.
const fs = require("node:fs");

const { open } = fs;
fs.open = (path, ...rest) => (/prepack\.log$/.test(path) ? setTimeout(open, 200, path, ...rest) : open(path, ...rest));
