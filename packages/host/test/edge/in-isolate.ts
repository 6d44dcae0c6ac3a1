import { text } from "node:stream/consumers";
import ivm from "isolated-vm";

// Runs the script on stdin in an isolate that is given nothing, and prints the JSON that it resolves to.
const isolate = new ivm.Isolate({ memoryLimit: 32 });
const context = await isolate.createContext();
console.log(await context.eval(await text(process.stdin), { promise: true, timeout: 30_000 }));
isolate.dispose();
