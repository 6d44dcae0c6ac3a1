#!/usr/bin/env node
// Old syntax on purpose: a Node that is too old must get as far as the message.
if (Number(process.versions.node.split(".")[0]) < 24) {
  console.error("downcity needs Node 24 or newer, and this is Node %s.", process.versions.node);
  process.exit(1);
}
if (process.versions.pnp) {
  console.error(
    "downcity does not run under Plug'n'Play. Put `nodeLinker: node-modules` in .yarnrc.yml and install again.",
  );
  process.exit(1);
}
require("downcity").main(process.argv.slice(2));
