// Runs a worker on workerd's own socket. Miniflare only provides its Cache API and Durable Objects.
import { Miniflare, convertV4MiniflareOptions } from "miniflare";

/** @type {import("miniflare").V4MiniflareOptions} */
const options = JSON.parse(process.env.WORKERD_OPTIONS ?? "{}");
await new Miniflare(convertV4MiniflareOptions(options)).ready;
