// The usual caching worker. It has no purges.

// Miniflare compresses a compressed answer again, so the coding is stored under another name.
const STORED_CODING = "stored-encoding";

/** @param {Response} stored */
function withItsCoding(stored) {
  const coding = stored.headers.get(STORED_CODING);
  if (!coding) return stored;
  const response = new Response(stored.body, { headers: stored.headers, encodeBody: "manual" });
  response.headers.set("content-encoding", coding);
  return response;
}

/**
 * @param {Request} request
 * @param {{ ORIGIN_URL: string }} env
 * @param {ExecutionContext} context
 */
export async function cached(request, env, context) {
  const hit = await caches.default.match(request.url);
  if (hit) return withItsCoding(hit);
  const { pathname, search } = new URL(request.url);
  const target = env.ORIGIN_URL + pathname + search;
  const answer = await fetch(target, { headers: request.headers, encodeResponseBody: "manual" });
  const response = new Response(answer.body, answer);
  const { headers } = response;
  const coding = headers.get("content-encoding");
  if (coding) {
    headers.set(STORED_CODING, coding);
    headers.delete("content-encoding");
  }
  headers.set("cache-control", "max-age=86400");
  headers.set("cache-status", "peer; hit");
  context.waitUntil(caches.default.put(request.url, response.clone()));
  headers.set("cache-status", "peer; fwd");
  return withItsCoding(response);
}

export default { fetch: cached };
