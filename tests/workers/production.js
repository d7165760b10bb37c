// Wraps the worker so that workerd behaves as Cloudflare's network does where the two differ.
// @ts-expect-error The tests put the worker's bundle beside this file.
import worker from "./entry.js";
// @ts-expect-error The same.
export * from "./entry.js";

const BROWSER_CACHE_TTL = "max-age=14400";
const cache = caches.default;
const [realFetch, realMatch, realPut] = [fetch.bind(globalThis), cache.match.bind(cache), cache.put.bind(cache)];
let dropsPuts = false;
/** What the zone's own cache would keep of fetches that do not opt out of it. */
const zone = new Set();

/** @type {typeof fetch} */
globalThis.fetch = async (input, init) => {
  const request = new Request(input, init);
  if (request.method === "GET" && init?.cache !== "no-store" && zone.has(request.url)) {
    return new Response("a stale answer from the zone's cache");
  }
  zone.add(request.url);
  const response = await realFetch(input, init);
  if (response.status === 101) return response;
  const headers = new Headers(response.headers);
  headers.delete("cache-tag");
  const etag = headers.get("etag");
  if (etag?.startsWith('"')) headers.set("etag", `W/${etag}`);
  return new Response(response.body, { status: response.status, headers, encodeBody: "manual" });
};

cache.put = async (key, response) => {
  if (response.status === 206 || response.headers.get("vary") === "*") throw new TypeError("Cannot cache this response");
  if (dropsPuts || response.headers.has("set-cookie")) return;
  const stored = new Response(response.body, response);
  const lifetime = stored.headers.get("cache-control") ?? "";
  stored.headers.set("cache-control", lifetime.replace(/stale-(while-revalidate|if-error)=\d+/g, ""));
  // Vary is ignored, so only the key tells variants apart.
  stored.headers.delete("vary");
  await realPut(key, stored);
};

cache.match = async (key) => {
  const found = await realMatch(key);
  if (!found) return found;
  const response = new Response(found.body, found);
  response.headers.set("cache-control", BROWSER_CACHE_TTL);
  return response;
};

/** @type {ExportedHandler<{ DROP_PUTS?: string }>} */
export default {
  fetch(request, env, context) {
    dropsPuts = env.DROP_PUTS === "true";
    return worker.fetch(request, env, context);
  },
};
