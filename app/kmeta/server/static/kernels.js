// A module's kernels, in a table to sort and filter.

import { button, byId, counted, element, paragraph, row, table } from "./dom.js";

const filter = byId("kernels").elements.filter;
const holder = element("div", { className: "stack" });

const sharedBytes = (one) => (one.shared_bytes === undefined ? one.dynamic_shared_bytes : BigInt(one.shared_bytes) + BigInt(one.dynamic_shared_bytes ?? 0));
// A tie goes to the even number, as on the command line.
const rounded = (value) => (value % 1 === 0.5 ? 2 * Math.round(value / 2) : Math.round(value));
const percent = (share, one) =>
  share === undefined ? element("span", { title: one.fit.reason }, "?") : `${rounded(share * 100)}%`;

// A first click sorts in the direction that puts the worst, or the first name, on top.
const COLUMNS = [
  { title: "kernel", of: (one) => one.demangled ?? one.name, isRising: true },
  { title: "target", of: (one) => [one.target, one.format].filter(Boolean).join(" "), isRising: true },
  { title: "registers", of: (one) => one.registers },
  { title: "spills", of: (one) => one.spills },
  { title: "stack", of: (one) => one.stack_bytes },
  { title: "shared", of: sharedBytes },
  { title: "block", of: (one) => one.fit.block },
  { title: "occupancy", of: ({ fit }) => (fit.occupancy === null ? undefined : Number(fit.occupancy)), show: percent, isRising: true },
  { title: "limited by", of: (one) => one.fit.limited_by.join(", ") || undefined, isRising: true },
];

let kernels = [];
let order = null;

// A figure that is not known comes last in both directions.
function compare(one, other) {
  const [left, right] = [order.column.of(one), order.column.of(other)];
  if (left === undefined || right === undefined) return (left === undefined) - (right === undefined);
  return ((left > right) - (left < right)) * (order.isRising ? 1 : -1);
}

function heading(column, position) {
  const isSorted = order?.column === column;
  const sort = () => {
    order = { column, isRising: isSorted ? !order.isRising : column.isRising };
    draw();
    holder.querySelectorAll("th button")[position].focus();
  };
  const ariaSort = isSorted ? (order.isRising ? "ascending" : "descending") : null;
  return element("th", { scope: "col", ariaSort }, button(column.title, sort));
}

function draw() {
  const wanted = filter.value.toLowerCase().split(/\s+/).filter(Boolean);
  const matching = kernels.filter(({ searched }) => wanted.every((word) => searched.includes(word)));
  if (order) matching.sort(compare);
  const line = (one) => row(COLUMNS.map(({ of, show = (value) => value?.toString() }) => show(of(one), one)));
  const reasons = new Set(matching.map((one) => one.fit.reason).filter(Boolean));
  holder.replaceChildren(
    paragraph(`${wanted.length ? `${matching.length} of ` : ""}${counted(kernels.length, "kernel")}`),
    ...(matching.length ? [table(COLUMNS.map(heading), matching, line)] : []),
    ...(matching.some((one) => one.spills > 0) ? [paragraph("Spills are store and reload instructions in a cubin, and registers for AMD.", "note")] : []),
    ...[...reasons].map((reason) => paragraph(`?: ${reason}.`, "note")),
  );
}

// `fits` are the results of `occupancy`, in the module's order, for `dynamicBytes` if that is given.
export function kernelTable(doc, fits, dynamicBytes) {
  const searched = (one) => [one.name, one.demangled, one.target, one.format].join(" ").toLowerCase();
  kernels = doc.kernels.map((one, position) => ({ ...one, dynamic_shared_bytes: dynamicBytes ?? one.dynamic_shared_bytes, fit: fits[position], searched: searched(one) }));
  draw();
  const unread = ({ format, target }) => paragraph(`Not read: ${format}${target ? ` for ${target}` : ""}.`, "open");
  return [holder, ...doc.unread.map(unread)];
}

filter.addEventListener("input", draw);
byId("kernels").addEventListener("reset", () => (order = null));
