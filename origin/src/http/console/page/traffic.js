// Arithmetic on what the node has counted.

/**
 * @typedef {{ duration_ms: number, reads: Record<string, number>, lag_ms: number }} Sample
 * @typedef {{ name: string, labels: Record<string, string>, value: number }} Reading
 * @typedef {object} Traffic
 * @property {string} version
 * @property {boolean} has_catalog
 * @property {string} position
 * @property {number} max_lag_ms
 * @property {Sample[]} samples oldest first
 * @property {Reading[]} readings
 */

/** Ten seconds: an edge reports in bursts, on its polls of the log. */
export const WINDOW = 5;
/** What Cache-Status calls a hit. */
const HITS = ["memory", "store", "stale", "unverified"];
const OUTCOMES = [...HITS, "miss", "collapsed", "bypass", "error"];

/** @param {number[]} numbers */
export const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

/** @param {Sample[]} samples */
export const seconds = (samples) => sum(samples.map((sample) => sample.duration_ms)) / 1000;

/** @type {(samples: Sample[], tier: string, outcomes?: string[]) => number} */
export function perSecond(samples, tier, outcomes = OUTCOMES) {
  const counts = samples.flatMap(({ reads }) => outcomes.map((outcome) => reads[`${tier}.${outcome}`] ?? 0));
  return sum(counts) / seconds(samples) || 0;
}

/** @type {(samples: Sample[], tier: string) => number} */
export const hitRatio = (samples, tier) => perSecond(samples, tier, HITS) / perSecond(samples, tier);

/**
 * Reads a second that reached Postgres, or the API behind the edge.
 * @type {(traffic: Traffic, samples: Sample[]) => number}
 */
export const atSource = (traffic, samples) =>
  perSecond(samples, traffic.has_catalog ? "origin" : "edge", ["miss", "bypass"]);

/**
 * Reads a second, each counted once: the origin counts again those that the edge passes on.
 * @type {(traffic: Traffic, samples: Sample[]) => number}
 */
export function fromClients(traffic, samples) {
  if (!traffic.has_catalog) return perSecond(samples, "edge");
  return perSecond(samples, "edge", [...HITS, "collapsed", "error"]) + perSecond(samples, "origin");
}

/** @type {(traffic: Traffic, samples: Sample[]) => number} */
export const overallHitRatio = (traffic, samples) =>
  (perSecond(samples, "edge", HITS) + perSecond(samples, "origin", HITS)) / fromClients(traffic, samples);

/**
 * For each sample, the window that ends with it.
 * @param {Sample[]} samples
 */
export const windows = (samples) => samples.map((_, end) => samples.slice(Math.max(0, end + 1 - WINDOW), end + 1));

/**
 * The values of a metric's series that have these labels.
 * @type {(traffic: Traffic, name: string, labels?: Record<string, string>) => number[]}
 */
export const series = (traffic, name, labels = {}) =>
  traffic.readings
    .filter((one) => one.name === name && Object.entries(labels).every(([label, value]) => one.labels[label] === value))
    .map((one) => one.value);

/** @type {(...query: Parameters<typeof series>) => number} */
export const metric = (...query) => sum(series(...query));
