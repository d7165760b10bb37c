// Passes a request on, with a proxy's duties as Freshet does them.

const HOP_BY_HOP = ["connection", "keep-alive", "te", "transfer-encoding", "upgrade"].concat(
  ["authenticate", "authentication-info", "authorization", "connection"].map((it) => `proxy-${it}`),
);
const NOT_FOR_THE_ORIGIN = [...HOP_BY_HOP, "host", "forwarded"];
const NOT_FOR_THE_CLIENT = [...HOP_BY_HOP, "cdn-cache-control", "surrogate-key", "xkey", "cache-tag"];

/** @type {ExportedHandler<{ ORIGIN_URL: string }>} */
export default {
  async fetch(request, env) {
    const [began, url, headers] = [Date.now(), new URL(request.url), new Headers(request.headers)];
    for (const name of NOT_FOR_THE_ORIGIN) headers.delete(name);
    headers.set("x-forwarded-for", headers.get("cf-connecting-ip") ?? "");
    headers.set("x-forwarded-host", url.host);
    headers.set("x-forwarded-proto", url.protocol.slice(0, -1));
    headers.set("x-request-id", headers.get("x-request-id") ?? crypto.randomUUID());
    const { method, body } = request;
    const target = env.ORIGIN_URL + url.pathname + url.search;
    const answer = await fetch(target, { method, headers, body, redirect: "manual", cache: "no-store" });

    const response = new Response(answer.body, answer);
    for (const name of NOT_FOR_THE_CLIENT) response.headers.delete(name);
    response.headers.append("cache-status", "peer; fwd");
    response.headers.append("server-timing", `peer;dur=${Date.now() - began}`);
    return response;
  },
};
