// Passes a request on, and marks the answer.

/** @type {ExportedHandler<{ ORIGIN_URL: string }>} */
export default {
  async fetch(request, env) {
    const { pathname, search } = new URL(request.url);
    const answer = await fetch(env.ORIGIN_URL + pathname + search, request);
    const response = new Response(answer.body, answer);
    response.headers.append("cache-status", "peer; fwd");
    return response;
  },
};
