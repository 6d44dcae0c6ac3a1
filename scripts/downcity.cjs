#!/usr/bin/env node
// The root's `downcity` command: the one that prepare.mjs installed, or else the checkout's.
const { join } = require("node:path");

const manifest = require.resolve("downcity/package.json", { paths: [join(__dirname, "../dist/installed")] });
require(join(manifest, "..", require(manifest).bin.downcity));
