// The runtime's floor: every request gets the first answer that the origin gave.

/** @typedef {{ body: Blob, init: ResponseInit }} Kept */

/** @type {Kept | undefined} */
let first;

/**
 * @param {Request} request
 * @param {string} origin
 * @param {(answer: Kept) => void} keep
 */
export async function fetchAndKeep(request, origin, keep) {
  const { pathname, search } = new URL(request.url);
  /** @type {RequestInit} */
  const options = { headers: request.headers, encodeResponseBody: "manual" };
  const answer = await fetch(origin + pathname + search, options);
  const headers = new Headers(answer.headers);
  // What Freshet's edge does not send either.
  for (const name of ["cdn-cache-control", "server-timing", "x-request-id"]) headers.delete(name);
  /** @type {Kept} */
  const kept = { body: await answer.blob(), init: { headers, encodeBody: "manual" } };
  keep(kept);
  return new Response(kept.body, kept.init);
}

/** @type {ExportedHandler<{ ORIGIN_URL: string }>} */
export default {
  fetch: (request, env) =>
    first
      ? new Response(first.body, first.init)
      : fetchAndKeep(request, env.ORIGIN_URL, (kept) => (first = kept)),
};
