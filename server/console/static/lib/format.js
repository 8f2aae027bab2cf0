import { h } from "./dom.js";

/** @param {number} n */
export const number = (n) => n.toLocaleString("en");

/** @param {number} n @param {string} noun */
export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

/** @param {string} text */
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @param {number | null} ms */
export function duration(ms) {
  if (ms === null) return "–";
  if (ms < 999.5) return `${Math.round(ms)} ms`;
  if (ms < 59_950) return `${(ms / 1000).toFixed(1)} s`;
  return ms < 3_600_000 ? `${(ms / 60_000).toFixed(1)} min` : `${(ms / 3_600_000).toFixed(1)} h`;
}

/** @param {number | null} dollars Null when the price is unknown. */
export function cost(dollars) {
  if (dollars === null) return "–";
  const digits = dollars > 0 && dollars < 0.1 ? { maximumSignificantDigits: 2 } : {};
  return dollars.toLocaleString("en", { style: "currency", currency: "USD", ...digits });
}

/** @param {{input_tokens?: number, output_tokens?: number}} usage */
export const tokens = (usage) => (usage.input_tokens ?? 0) + (usage.output_tokens ?? 0);

/** @param {number} bytes */
export function size(bytes) {
  if (bytes < 1024) return `${bytes} B`;
  return bytes < 1 << 20 ? `${(bytes / 1024).toFixed(1)} KiB` : `${(bytes / (1 << 20)).toFixed(1)} MiB`;
}

/** @param {string | number} time */
export const date = (time) => new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

const relative = new Intl.RelativeTimeFormat("en", { style: "short" });

/**
 * How far a time is from now, with the time itself as a tooltip.
 * @param {string} time
 */
export function when(time) {
  const minutes = (Date.parse(time) - Date.now()) / 60_000;
  const far = Math.abs(minutes);
  const [per, unit] = far < 60 ? [1, "minute"] : far < 1440 ? [60, "hour"] : [1440, "day"];
  const text = far < 1 ? "just now" : relative.format(Math.round(minutes / per), /** @type {"day"} */ (unit));
  return h("time", { dateTime: time, title: date(time) }, text);
}

/**
 * Spells out the characters that are unseen or reorder text, so that what is approved is what was read.
 * @param {string} text
 */
export const plain = (text) =>
  text.replace(/(?![\n\t])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu, (unseen) => `\\u{${unseen.codePointAt(0)?.toString(16)}}`);
