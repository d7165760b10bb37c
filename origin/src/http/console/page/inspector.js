// The URL inspector, and the hottest keys, each of which opens in it.

import { TIMEOUT_MS, call } from "./api.js";
import { byId, html, input, show, tagChip } from "./dom.js";
import { count, duration } from "./format.js";

/**
 * @typedef {{ tag: string, position: string, soft: boolean, seconds_ago: number }} LastPurge
 * @typedef {{ tag: string, last_purge: LastPurge | null, purged_after_stamp: boolean }} TagHistory
 * @typedef {object} Inspection
 * @property {number} status
 * @property {string} tier
 * @property {string[]} explanation
 * @property {number | null} age_seconds
 * @property {number | null} ttl_seconds
 * @property {string | null} stamp
 * @property {TagHistory[]} tags
 * @property {boolean} has_history
 */

/** @param {TagHistory} history */
function lastPurge({ tag, last_purge: purge, purged_after_stamp }) {
  if (!purge) return "none that the log still holds";
  const parts = [`${duration(purge.seconds_ago)} ago`, `at ${purge.position}`];
  if (purge.tag !== tag && purge.tag.endsWith("*")) parts.push(`by ${purge.tag}`);
  if (purge.soft) parts.push("soft");
  if (purged_after_stamp) parts.push("after the stamp");
  return parts.join(", ");
}

/** @param {Inspection} inspection */
function facts({ status, tier, age_seconds, ttl_seconds, stamp }) {
  const life = ttl_seconds !== null && `${duration(Math.abs(ttl_seconds))} ${ttl_seconds < 0 ? "overdue" : "left"}`;
  const all = { Status: status, Tier: tier, Age: age_seconds !== null && duration(age_seconds), Life: life, Stamp: stamp };
  const known = Object.entries(all).filter(([, value]) => value);
  return html("dl", {}, ...known.map(([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, `${value}`))));
}

/** @param {Inspection} inspection */
function tagTable({ tags, has_history }) {
  const rows = tags.map((history) => {
    const last = has_history ? lastPurge(history) : "unknown, since Postgres did not answer";
    const cell = html("td", { class: history.purged_after_stamp ? "error" : "" }, last);
    return html("tr", {}, html("td", {}, tagChip(history.tag)), cell);
  });
  const head = html("tr", {}, html("th", {}, "Tag"), html("th", {}, "Last purge"));
  return rows.length > 0 ? html("div", { class: "rows" }, html("table", {}, head, ...rows)) : "";
}

export async function inspect() {
  const url = new URL(input("inspect-url").value.trim(), location.origin);
  if (url.origin !== location.origin) {
    throw new Error(`This console reads only ${location.origin}. Open the other host's, or run freshet inspect.`);
  }
  // Past the browser's own cache, and as an anonymous visitor.
  const response = await fetch(url, {
    headers: { "freshet-inspect": "1" },
    cache: "no-store",
    credentials: "omit",
    redirect: "manual",
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  if (response.type === "opaqueredirect") throw new Error("A browser hides a redirect's headers. Run freshet inspect.");
  await response.body?.cancel();
  const seen = { path: url.pathname, status: response.status, headers: [...response.headers] };
  /** @type {Inspection} */
  const inspection = await call("console/explain", seen);
  show("inspection", html("p", {}, inspection.explanation.join(" ")), facts(inspection), tagTable(inspection));
}

export async function refreshHottest() {
  /** @type {{ target: string, reads: number }[]} */
  const hottest = await call("console/hottest");
  const rows = hottest.map(({ target, reads }) => {
    const button = html("button", { title: target }, html("code", {}, target), html("span", { class: "quiet" }, count(reads)));
    button.style.setProperty("--share", `${(100 * reads) / hottest[0].reads}%`);
    button.addEventListener("click", () => {
      input("inspect-url").value = target;
      /** @type {HTMLFormElement} */ (byId("inspect")).requestSubmit();
    });
    return html("li", { class: "origin-memory" }, button);
  });
  show("hottest", ...rows);
  show("hottest-note", ...(rows.length > 0 ? [] : ["None yet. An origin counts a sample of the catalogue's reads."]));
}
