// The runtime's floor: every request gets the first answer that the origin gave.

/** @type {{ body: Blob, init: ResponseInit } | undefined} */
let first;

/**
 * @param {Request} request
 * @param {string} origin
 */
async function fetchFirst(request, origin) {
  const { pathname, search } = new URL(request.url);
  /** @type {RequestInit} */
  const options = { headers: request.headers, encodeResponseBody: "manual" };
  const answer = await fetch(origin + pathname + search, options);
  const headers = new Headers(answer.headers);
  // What Freshet's edge does not send either.
  for (const name of ["cdn-cache-control", "server-timing", "x-request-id"]) headers.delete(name);
  first = { body: await answer.blob(), init: { headers, encodeBody: "manual" } };
  return new Response(first.body, first.init);
}

/** @type {ExportedHandler<{ ORIGIN_URL: string }>} */
export default {
  fetch: (request, env) =>
    first ? new Response(first.body, first.init) : fetchFirst(request, env.ORIGIN_URL),
};
