// The usual caching worker. It has no purges.

/**
 * @param {Request} request
 * @param {{ ORIGIN_URL: string }} env
 * @param {ExecutionContext} context
 */
export async function cached(request, env, context) {
  const hit = await caches.default.match(request.url);
  if (hit) return hit;
  const { pathname, search } = new URL(request.url);
  const answer = await fetch(env.ORIGIN_URL + pathname + search, request);
  const response = new Response(answer.body, answer);
  response.headers.set("cache-control", "max-age=86400");
  response.headers.set("cache-status", "peer; hit");
  context.waitUntil(caches.default.put(request.url, response.clone()));
  response.headers.set("cache-status", "peer; fwd");
  return response;
}

export default { fetch: cached };
