#!/usr/bin/env node
// Old syntax on purpose: a Node that is too old must get as far as the message.
if (Number(process.versions.node.split(".")[0]) < 24) {
  console.error("create-downcity-plugin needs Node 24 or newer, and this is Node %s.", process.versions.node);
  process.exit(1);
}
require("create-downcity-plugin").main(process.argv.slice(2));
