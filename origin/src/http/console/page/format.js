// Numbers as the console spells them.

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

/** @param {number} number */
export const count = (number) => (number < 100_000 ? whole : compact).format(number);

/** @param {number} perSecond */
export const rate = (perSecond) => (perSecond > 0 && perSecond < 10 ? perSecond.toFixed(1) : count(perSecond));

/** @param {number} ratio NaN when nothing was counted */
export const percent = (ratio) => (Number.isNaN(ratio) ? "–" : `${(ratio * 100).toFixed(1)}%`);

/** @param {number} size */
export const bytes = (size) => (size < 2 ** 20 ? `${count(size / 1024)} KiB` : `${(size / 2 ** 20).toFixed(1)} MiB`);

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 120) return `${Math.floor(seconds)} s`;
  if (seconds < 7200) return `${Math.floor(seconds / 60)} min`;
  return seconds < 172_800 ? `${Math.floor(seconds / 3600)} h` : `${Math.floor(seconds / 86_400)} days`;
}

/** @param {number} ms */
export const millis = (ms) => (ms < 1000 ? `${Math.round(ms)} ms` : `${Number((ms / 1000).toFixed(1))} s`);
