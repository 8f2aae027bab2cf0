// Markdown's blocks: paragraphs, headings, code, quotes, lists and tables. HTML in it is only text.
import { h } from "./dom.js";
import { inline } from "./inline.js";
import { copyButton } from "./ui.js";

const fence = /^( *)(`{3,}(?![^`]*`)|~{3,}) *(\S*)/;
const heading = /^ {0,3}(#{1,6}) +(.*)/;
const rule = /^ {0,3}([-*_])(?: *\1){2,} *$/;
const quote = /^ {0,3}> ?/;
const bullet = /^( *)(?:[-*+]|(\d{1,9})[.)]) +/;
const maxDepth = 12;
const maxColumns = 64;

/** @typedef {(lines: string[], at: number, depth: number) => [HTMLElement, number] | undefined} Reader Gives a block and its end. */

/**
 * The first line from `at` on that fails a test.
 * @param {string[]} lines
 * @param {number} at
 * @param {(line: string, at: number) => unknown} test
 */
function until(lines, at, test) {
  while (at < lines.length && test(lines[at], at)) at++;
  return at;
}

/** @param {string} line */
const indentOf = (line) => line.length - line.trimStart().length;
/** @param {string} line @param {number} width */
const outdent = (line, width) => line.slice(Math.min(width, indentOf(line)));
/** @param {string} line */
const startsBlock = (line) => [fence, heading, rule, quote, bullet].some((pattern) => pattern.test(line));
/** @param {string} line */
const cells = (line) => line.trim().replace(/^\||(?<!\\)\|$/g, "").split(/(?<!\\)\|/).map((cell) => cell.trim().replaceAll("\\|", "|"));

/** @param {string[]} lines @param {number} at */
function startsTable(lines, at) {
  if (!lines[at].includes("|") || !lines[at + 1]?.includes("|")) return false;
  const marks = cells(lines[at + 1]);
  return marks.length <= maxColumns && marks.length === cells(lines[at]).length && marks.every((mark) => /^:?-+:?$/.test(mark));
}

/** @type {Reader} */
function code(lines, at) {
  const [, indent, mark, language] = fence.exec(lines[at]) ?? [];
  if (!mark) return;
  const closes = (/** @type {string} */ line) => /^(`+|~+)$/.test(line.trim()) && line.trim().startsWith(mark);
  const end = until(lines, at + 1, (line) => !closes(line) || indentOf(line) > indent.length + 3);
  const pre = h("pre", { tabIndex: 0 }, lines.slice(at + 1, end).map((line) => outdent(line, indent.length)).join("\n"));
  return [h("figure", "", h("figcaption", "", h("span", "", language), copyButton(() => pre.textContent ?? "")), pre), end + 1];
}

/** @type {Reader} */
function oneLine(lines, at) {
  if (rule.test(lines[at])) return [h("hr"), at + 1];
  const [, level, text] = heading.exec(lines[at]) ?? [];
  if (level) return [h(level.length < 3 ? "h2" : "h3", "", inline(text)), at + 1];
}

/** @type {Reader} */
function quotation(lines, at, depth) {
  const end = until(lines, at, (line) => quote.test(line));
  if (end > at) return [h("blockquote", "", nested(lines.slice(at, end).map((line) => line.replace(quote, "")), depth)), end];
}

/** @type {Reader} */
function list(lines, at, depth) {
  const first = bullet.exec(lines[at]);
  if (!first) return;
  const element = first[2] ? h("ol", { start: Number(first[2]) }) : h("ul");
  for (let item; (item = bullet.exec(lines[at] ?? "")) && !item[2] === !first[2] && !rule.test(lines[at]); ) {
    const [{ length: width }, { length: indent }] = item;
    const end = until(lines, at + 1, (line) => !line.trim() || indentOf(line) >= indent + 2);
    const text = lines[at].slice(width).replace(/^\[([ xX])\] /, (_, mark) => (mark === " " ? "☐ " : "☑ "));
    element.append(h("li", "", nested([text, ...lines.slice(at + 1, end).map((line) => outdent(line, width))], depth)));
    at = end;
  }
  return [element, at];
}

/** @type {Reader} */
function table(lines, at) {
  if (!startsTable(lines, at)) return;
  const aligns = cells(lines[at + 1]).map((mark) => (!mark.endsWith(":") ? "" : mark.startsWith(":") ? "center" : "right"));
  /** @param {"th" | "td"} tag @param {string} line */
  const row = (tag, line) => h("tr", "", cells(line).map((cell, i) => h(tag, aligns[i], inline(cell))));
  const end = until(lines, at + 2, (line) => line.includes("|"));
  const body = h("tbody", "", lines.slice(at + 2, end).map((line) => row("td", line)));
  return [h("div", "table", h("table", "", h("thead", "", row("th", lines[at])), body)), end];
}

/** @type {Reader} */
function paragraph(lines, at) {
  const end = until(lines, at + 1, (line, i) => line.trim() && !startsBlock(line) && !startsTable(lines, i));
  return [h("p", "", inline(lines.slice(at, end).join("\n").trim())), end];
}

/** @param {string[]} lines @param {number} depth */
const nested = (lines, depth) => (depth < maxDepth ? blocks(lines, depth + 1).map(({ node }) => node) : lines.join("\n"));

/**
 * Each block, with the line that it starts on.
 * @param {string[]} lines
 * @returns {{node: HTMLElement, line: number}[]}
 */
export function blocks(lines, depth = 0) {
  const found = [];
  for (let at = 0; (at = until(lines, at, (line) => !line.trim())) < lines.length; ) {
    for (const read of [code, oneLine, quotation, list, table, paragraph]) {
      const block = read(lines, at, depth);
      if (!block) continue;
      found.push({ node: block[0], line: at });
      at = block[1];
      break;
    }
  }
  return found;
}
