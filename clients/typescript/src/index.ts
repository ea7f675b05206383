export type { Schemas } from "./api.js";
export { Transom, type ClientOptions } from "./client.js";
export { TransomError } from "./errors.js";
export type { Answer, RequestOptions, Route } from "./routes.js";
