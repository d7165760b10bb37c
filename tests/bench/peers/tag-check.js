// The usual caching worker, which also asks a Durable Object whether each answer was purged.
import { DurableObject } from "cloudflare:workers";
import { cached } from "./cache-api.js";

export class Tags extends DurableObject {
  /** @type {Set<string>} */
  purged = new Set();

  /** @param {string[]} tags */
  isPurged(tags) {
    return tags.some((tag) => this.purged.has(tag));
  }
}

/** @type {ExportedHandler<{ ORIGIN_URL: string, TAGS: DurableObjectNamespace<Tags> }>} */
export default {
  async fetch(request, env, context) {
    const response = await cached(request, env, context);
    const tags = response.headers.get("cache-groups")?.split(", ") ?? [];
    if (!(await env.TAGS.getByName("tags").isPurged(tags))) return response;
    await caches.default.delete(request.url);
    return cached(request, env, context);
  },
};
