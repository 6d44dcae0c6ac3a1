// A module of its own, so that the build takes in this part of zod alone and still loads it late.
export { fromJSONSchema } from "zod";
