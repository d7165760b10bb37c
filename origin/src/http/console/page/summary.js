// The top of the page: the node's health, and four figures.

import { showTrend } from "./chart.js";
import { byId, html, show } from "./dom.js";
import { count, millis, percent, rate } from "./format.js";
import { WINDOW, atSource, fromClients, hitRatio, metric, overallHitRatio, perSecond, series, sum, windows } from "./traffic.js";

/** @typedef {import("./traffic.js").Traffic} Traffic */

/** Keeps the few milliseconds of a healthy lag from looking like peaks. */
const LAG_SCALE_MS = 100;

/** @type {(state: "good" | "idle" | "bad", text: string) => HTMLElement} */
export const pill = (state, text) => html("li", { class: state }, text);

/** @type {(traffic: Traffic, isBehind: boolean) => HTMLElement[]} */
function health(traffic, isBehind) {
  const now = traffic.samples.slice(-WINDOW);
  const [faults, replicas] = [metric(traffic, "watch_faults"), series(traffic, "replica_up")];
  const errors = perSecond(now, "edge", ["error"]) + perSecond(now, "origin", ["error"]);
  const pills = [
    isBehind ? pill("bad", "Cannot read the log") : pill("good", "Following the log"),
    faults > 0 ? pill("bad", "Trigger fault: run freshet doctor") : pill("good", "No trigger faults"),
    perSecond(now, "edge") > 0 ? pill("good", "Edge reporting") : pill("idle", "No reads at the edge"),
  ];
  if (metric(traffic, "redis_breaker_open")) pills.push(pill("bad", "Redis is down"));
  if (errors > 0) pills.push(pill("bad", `${rate(errors)} errors a second`));
  if (replicas.length > 0) {
    pills.push(pill(replicas.every(Boolean) ? "good" : "bad", `${sum(replicas)} of ${replicas.length} replicas up`));
  }
  return pills;
}

/** @type {(id: string, value: string, note: string, isBad?: boolean) => void} */
function figure(id, value, note, isBad = false) {
  show(id, value);
  show(`${id}-note`, note);
  byId(id).classList.toggle("error", isBad);
}

/** @param {Traffic} traffic */
export function showSummary(traffic) {
  const { samples, has_catalog, max_lag_ms } = traffic;
  const [now, lagMs] = [samples.slice(-WINDOW), metric(traffic, "log_lag_seconds") * 1000];
  show("node", `${location.host} · ${traffic.version}`);
  show("position", traffic.position);
  show("health", ...health(traffic, lagMs > max_lag_ms));

  const tiers = has_catalog ? ["edge", "origin"] : ["edge"];
  const ratios = tiers.map((tier) => `${percent(hitRatio(now, tier))} at the ${tier}`);
  figure("hit-ratio", percent(overallHitRatio(traffic, now)), ratios.join(", "));

  const reaching = `${rate(atSource(traffic, now))} reach ${has_catalog ? "Postgres" : "your API"}`;
  figure("reads", rate(fromClients(traffic, now)), reaching);
  showTrend("reads-trend", windows(samples).map((window) => fromClients(traffic, window)), 1);

  const backlog = `${count(metric(traffic, "log_pending"))} pending`;
  figure("lag", millis(lagMs), `of a ${millis(max_lag_ms)} bound, ${backlog}`, lagMs > max_lag_ms);
  showTrend("lag-trend", samples.map((sample) => sample.lag_ms), LAG_SCALE_MS);

  const mismatches = metric(traffic, "audits_total", { result: "mismatch" });
  const audits = mismatches + metric(traffic, "audits_total", { result: "match" });
  figure("mismatches", count(mismatches), `in ${count(audits)} hits compared with the source`, mismatches > 0);
}
