// Traffic as a river: each tier draws off the reads that it answers, and the rest flow on.

import { byId, html, show, svg } from "./dom.js";
import { bytes, count, percent, rate } from "./format.js";
import { WINDOW, atSource, fromClients, metric, perSecond, sum } from "./traffic.js";

/**
 * @typedef {import("./traffic.js").Traffic} Traffic
 * @typedef {{ hue: string, name: string, reads: number, note: string }} Place
 */

const RIVER_WIDTH = 84;
const THINNEST = 2;
const GAP = 3;
const BEND = 22;
const CURRENT_SPACING = 11;

/**
 * From the client inward.
 * @param {Traffic} traffic
 * @returns {Place[]}
 */
function places(traffic) {
  const now = traffic.samples.slice(-WINDOW);
  /** @type {(tier: string, memory: string, store: string) => Place[]} */
  const tierPlaces = (tier, memory, store) => {
    /** @param {string[]} outcomes */
    const reads = (...outcomes) => perSecond(now, tier, outcomes);
    const held = `${count(metric(traffic, "entries", { tier }))} entries, ${bytes(metric(traffic, "bytes", { tier }))}`;
    const others = `${rate(reads("stale", "unverified"))}/s stale, ${rate(reads("collapsed"))}/s collapsed`;
    return [
      { hue: `${tier}-memory`, name: memory, reads: reads("memory"), note: held },
      { hue: `${tier}-store`, name: store, reads: reads("store"), note: others },
    ];
  };
  const edge = tierPlaces("edge", "Edge memory", "Cache API");
  const source = { hue: "source", reads: atSource(traffic, now) };
  if (!traffic.has_catalog) return [...edge, { ...source, name: "Your API", note: "misses and bypasses" }];
  const note = `${count(metric(traffic, "loads_queued"))} loads queued`;
  return [...edge, ...tierPlaces("origin", "Origin memory", "Redis"), { ...source, name: "Postgres", note }];
}

/**
 * A stream that runs in from the left at height `y`, and bends down to its place at `x`.
 * @type {(x: number, y: number, radius: number, bottom: number) => string}
 */
const course = (x, y, radius, bottom) =>
  `M0 ${y} H${x - radius} a${radius} ${radius} 0 0 1 ${radius} ${radius} V${bottom}`;

/** @param {Place[]} all */
function drawRiver(all) {
  const { width, height } = byId("river").getBoundingClientRect();
  const [total, column] = [sum(all.map((place) => place.reads)), width / all.length];
  const scale = Math.min(RIVER_WIDTH, column * 0.6) / total || 0;
  let top = 0;
  // The stream that goes furthest lies on top, so that none crosses another.
  const streams = [...all.entries()].reverse().map(([index, { hue, reads }]) => {
    const thickness = Math.max(THINNEST, reads * scale || 0);
    const [x, y, radius] = [column * (index + 0.5), top + thickness / 2, thickness / 2 + Math.min(BEND, column / 6)];
    top += thickness + GAP;
    const lines = reads > 0 ? Math.ceil(thickness / CURRENT_SPACING) : 0;
    const currents = Array.from({ length: lines }, (_, line) => {
      const offset = thickness * ((line + 0.5) / lines - 0.5);
      const current = svg("path", { class: "current", d: course(x - offset, y + offset, radius - offset, height) });
      // By the page's clock, so that a redrawn current carries on where it was.
      current.style.animationDelay = `${-performance.now() - (line * line + index) * 370}ms`;
      return current;
    });
    const bed = svg("path", { class: "bed", d: course(x, y, radius, height), "stroke-width": thickness });
    return svg("g", { class: reads > 0 ? hue : `${hue} dry` }, bed, ...currents);
  });
  show("river", ...streams);
}

/** @param {Traffic} traffic */
export function showFlow(traffic) {
  const [all, total] = [places(traffic), fromClients(traffic, traffic.samples.slice(-WINDOW))];
  drawRiver(all);
  /** @param {Place} place */
  const card = ({ hue, name, reads, note }) =>
    html(
      "li",
      { class: hue },
      html("h3", {}, name),
      html("strong", {}, percent(reads / total)),
      html("span", { class: "quiet" }, ` ${rate(reads)}/s`),
      html("p", {}, note),
    );
  show("tiers", ...all.map(card));
}
