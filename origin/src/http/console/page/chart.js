// Lines over time.

import { byId, show, svg } from "./dom.js";
import { duration } from "./format.js";
import { hitRatio, seconds, windows } from "./traffic.js";

/** @typedef {{ left: number, right: number, bottom: number }} Box */

const AXIS_WIDTH = 38;
const AXIS_HEIGHT = 22;

/**
 * A line and the area under it, broken wherever there is no value.
 * @param {number[]} heights from 0 to 1, or NaN
 * @param {Box} box
 */
function plot(heights, { left, right, bottom }) {
  /** @type {{ x: number, y: number }[][]} */
  const runs = [[]];
  for (const [index, height] of heights.entries()) {
    const x = right - ((right - left) * (heights.length - 1 - index)) / Math.max(1, heights.length - 1);
    if (Number.isNaN(height)) runs.push([]);
    else runs[runs.length - 1].push({ x, y: bottom * (1 - height) });
  }
  return runs
    .filter((run) => run.length > 0)
    .flatMap((run) => {
      const line = `M${run.map(({ x, y }) => `${x.toFixed(1)} ${y.toFixed(1)}`).join("L")}h0`;
      return [
        svg("path", { class: "area", d: `${line}V${bottom}H${run[0].x}Z` }),
        svg("path", { class: "line", d: line }),
      ];
    });
}

/** @type {(id: string, values: number[], atLeast: number) => void} */
export function showTrend(id, values, atLeast) {
  const { width, height } = byId(id).getBoundingClientRect();
  const highest = Math.max(atLeast, ...values);
  const heights = values.map((value) => value / highest);
  show(id, ...plot(heights, { left: 0, right: width, bottom: height }));
}

/** @param {import("./traffic.js").Traffic} traffic */
export function showHitRatios({ samples }) {
  const { width, height } = byId("chart").getBoundingClientRect();
  const box = { left: AXIS_WIDTH, right: width, bottom: height - AXIS_HEIGHT };
  const levels = [0, 25, 50, 75, 100].flatMap((level) => {
    const y = box.bottom * (1 - level / 100);
    return [
      svg("line", { x1: box.left, x2: box.right, y1: y, y2: y }),
      svg("text", { x: box.left - 8, y: y + 4, "text-anchor": "end" }, `${level}%`),
    ];
  });
  const times = ["end", "middle", "start"].map((anchor, halves) => {
    const label = halves ? `${duration((seconds(samples) * halves) / 2)} ago` : "now";
    const x = box.right - ((box.right - box.left) * halves) / 2;
    return svg("text", { x, y: height - 4, "text-anchor": anchor }, label);
  });
  const lines = ["origin", "edge"].map((tier) => {
    const ratios = windows(samples).map((window) => hitRatio(window, tier));
    return svg("g", { class: `${tier}-memory` }, ...plot(ratios, box));
  });
  show("chart", ...levels, ...times, ...lines);
}
