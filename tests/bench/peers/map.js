// The least that a cache in memory can do: no limit, expiry, purge or request header.
import { fetchAndKeep } from "./constant.js";

/** @type {Map<string, import("./constant.js").Kept>} */
const answers = new Map();

/** @type {ExportedHandler<{ ORIGIN_URL: string }>} */
export default {
  fetch(request, env) {
    const { url } = request;
    const kept = answers.get(url);
    if (kept) return new Response(kept.body, kept.init);
    return fetchAndKeep(request, env.ORIGIN_URL, (answer) => answers.set(url, answer));
  },
};
