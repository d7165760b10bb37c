// The stream of purges, and the form that adds to it.

import { call } from "./api.js";
import { html, input, show, tagChip } from "./dom.js";
import { count, duration } from "./format.js";

/** @typedef {{ seq: number, seconds_ago: number, hard: string[], soft: string[], tag_count: number }} Purge */

/** @param {Purge} purge */
function row({ seq, seconds_ago, hard, soft, tag_count }) {
  const chips = [...hard.map((tag) => tagChip(tag)), ...soft.map((tag) => tagChip(tag, true))];
  if (tag_count > chips.length) chips.push(html("span", { class: "quiet" }, `+${count(tag_count - chips.length)}`));
  return html(
    "li",
    {},
    html("code", { class: "quiet" }, String(seq)),
    html("span", { class: "tags" }, ...chips),
    html("span", { class: "quiet" }, seconds_ago < 1 ? "now" : `${duration(seconds_ago)} ago`),
  );
}

export async function refreshPurges() {
  /** @type {Purge[]} */
  const purges = await call("console/purges");
  show("purges", ...purges.map(row));
  show("purges-note");
}

/** @param {string} name */
const isUrl = (name) => /^(\/|https?:\/\/)/i.test(name);

export async function purge() {
  const names = input("purge-names").value.split(/\s+/).filter(Boolean);
  const families = names.filter((name) => name === "*" || name.endsWith(":*"));
  if (families.length > 0 && !confirm(`This purges every entry under ${families.join(" and ")}. Go on?`)) return;
  const { position } = await call("purge", {
    tags: names.filter((name) => !isUrl(name)),
    urls: names.filter(isUrl),
    soft: input("purge-soft").checked,
  });
  input("purge-names").value = "";
  show("purge-result", "Purged at ", html("code", {}, position));
}
