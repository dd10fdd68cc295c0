export { type ClientOptions, MusterClient } from "./client.ts";
export { ApiError, ConnectionError } from "./errors.ts";
