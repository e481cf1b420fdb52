// Results as DOM nodes. Text is only ever added as text.

import { toJson } from "./api.js";

const MAX_ROWS = 2000;
const MAX_HEX_BYTES = 32;
const ADDRESS_KEYS = new Set(["address", "aligned_address"]);

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

const isObject = (value) => value !== null && typeof value === "object" && !Array.isArray(value);
const hex = (value) => `${value < 0 ? "-" : ""}0x${(value < 0 ? -value : value).toString(16)}`;

function shown(key, value) {
  if (value === null || value === undefined) return "–";
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (ADDRESS_KEYS.has(key)) return hex(value);
  if (isObject(value)) return Object.keys(value).length ? facts(value) : "–";
  if (Array.isArray(value) && isObject(value[0])) return records(value);
  return typeof value === "string" ? value : toJson(value);
}

function table(headings, rows) {
  const head = element("tr", {}, ...headings.map((text) => element("th", { scope: "col" }, text)));
  const body = element("tbody", {}, ...rows.slice(0, MAX_ROWS));
  const caption = rows.length > MAX_ROWS ? [element("caption", {}, `The first ${MAX_ROWS} rows`)] : [];
  return element("table", {}, ...caption, element("thead", {}, head), body);
}

const row = (cells) => element("tr", {}, ...cells.map((cell) => element("td", {}, cell)));
const isBlank = (value) => value === null || (isObject(value) && !Object.keys(value).length);

export function facts(fields) {
  const rows = Object.entries(fields).filter(([, value]) => !isBlank(value)).slice(0, MAX_ROWS);
  const line = ([key, value]) =>
    element("tr", {}, element("th", { scope: "row" }, key), element("td", {}, shown(key, value)));
  return element("table", {}, ...rows.map(line));
}

export function records(items) {
  const filled = items.flatMap((item) => Object.keys(item).filter((key) => !isBlank(item[key])));
  const keys = [...new Set(filled)];
  // Tables side by side would not fit, so items that hold one are stacked.
  const isTable = (value) => (Array.isArray(value) ? isObject(value[0]) : isObject(value) && keys.length > 6);
  if (items.some((item) => keys.some((key) => isTable(item[key])))) {
    return element("div", { className: "answer" }, ...items.slice(0, MAX_ROWS).map(facts));
  }
  return table(keys, items.slice(0, MAX_ROWS + 1).map((item) => row(keys.map((key) => shown(key, item[key])))));
}

export function findings(list) {
  return list.map(({ severity, code, path, message, native_error: native }) =>
    element(
      "div",
      { className: `finding ${severity}` },
      element("strong", {}, `${severity}: ${code}`),
      " at ",
      element("code", {}, path + (native ? ` (${native})` : "")),
      element("p", {}, message),
    ),
  );
}

export function verdict(result) {
  const text = result.valid ? (result.findings.length ? "Valid, with warnings" : "Valid") : "Not valid";
  return [element("p", { className: result.valid ? "good" : "bad" }, text), ...findings(result.findings)];
}

// As an image, the SVG can run no script whatever it holds.
export function picture(svg) {
  const src = URL.createObjectURL(new Blob([svg], { type: "image/svg+xml" }));
  const release = () => URL.revokeObjectURL(src);
  return [element("img", { src, alt: "The memory layout; the summary gives its figures.", onload: release })];
}

export function tiles(result) {
  const rows = result.tiles.map(({ argument, doc, bytes, copies }) => ({
    argument,
    size: doc.bounds.map((bound) => bound.size),
    stride: doc.bounds.map((bound) => bound.stride),
    lb: doc.bounds.map((bound) => bound.lb).join(", "),
    bytes,
    copies,
  }));
  const nodes = [
    ...(rows.length ? [records(rows)] : []),
    ...result.untiled.map(({ argument, reason }) => element("p", {}, `${argument} has no tile: ${reason}`)),
  ];
  if (result.fits === null) {
    return [...nodes, element("p", {}, `${result.bytes} bytes in all. Choose a device to see if that fits.`)];
  }
  const total = `${result.bytes} of ${result.local_memory_size} bytes: ${result.fits ? "fits" : "does not fit"}`;
  return [
    ...nodes,
    element("meter", { max: Number(result.local_memory_size), value: Number(result.bytes), ariaLabel: total }),
    element("p", { className: result.fits ? "good" : "bad" }, total),
  ];
}

export function hexDump(bytes, { fields, error }) {
  const digits = (offset, size) => {
    const part = [...bytes.subarray(offset, offset + Math.min(size, MAX_HEX_BYTES))];
    return part.map((byte) => byte.toString(16).padStart(2, "0")).join(" ") + (size > MAX_HEX_BYTES ? " …" : "");
  };
  const readBytes = fields.reduce((sum, field) => sum + field.size, 0);
  const unread = { offset: readBytes, size: bytes.length - readBytes, path: "not read", value: "" };
  const rows = [...fields, ...(unread.size ? [unread] : [])].slice(0, MAX_ROWS + 1).map(({ offset, size, path, value }) => {
    const isDamaged = error !== null && offset <= error.blob_offset && error.blob_offset < offset + size;
    const text = String(value).slice(0, 120) + (isDamaged ? " ← damaged" : "");
    const line = row([offset.toString(16).padStart(6, "0"), digits(offset, size), path, text]);
    line.classList.toggle("damaged", isDamaged);
    return line;
  });
  return [table(["offset", "bytes", "field", "value"], rows)];
}
