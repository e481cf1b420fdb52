// Results as nodes.

import { counted, element, MAX_ROWS, paragraph, row, table } from "./dom.js";
import { ADDRESS_KEYS, isObject, toJson } from "./json.js";
import { asTyped, hex } from "./refusal.js";

// More columns than this do not fit beside the editor.
const MAX_COLUMNS = 6;
// A picture's labels stay readable down to this share of its size. Below that, it scrolls.
const MIN_PICTURE_SCALE = 0.85;

const isList = (value) => Array.isArray(value) && isObject(value[0]);
const isBlank = (value) => value === null || value === undefined || (isObject(value) && !Object.keys(value).length);

function shown(key, value) {
  if (isBlank(value)) return "–";
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (typeof value === "string") return value;
  if (isObject(value)) return facts(value);
  if (isList(value)) return records(value);
  return ADDRESS_KEYS.has(key) ? hex(value) : toJson(value);
}

export function facts(fields) {
  const rows = Object.entries(fields).filter(([, value]) => !isBlank(value)).slice(0, MAX_ROWS);
  const line = ([key, value]) =>
    element("tr", {}, element("th", { scope: "row" }, key), element("td", {}, shown(key, value)));
  return element("table", {}, ...rows.map(line));
}

function records(items) {
  const keys = [...new Set(items.flatMap((item) => Object.keys(item).filter((key) => !isBlank(item[key]))))];
  if (keys.length > MAX_COLUMNS || items.some((item) => keys.some((key) => isList(item[key])))) {
    return element("div", { className: "stack" }, ...items.slice(0, MAX_ROWS).map(facts));
  }
  return table(keys, items, (item) => row(keys.map((key) => shown(key, item[key]))));
}

const sourcePlace = ({ file, line }) => (line ? (file ? `${file}:${line}` : `line ${line}`) : "");

export function findings(list) {
  return list.map(({ severity, code, path, message, witness, accepted, native_error: native }) => {
    const rank = accepted ? "accepted" : severity;
    const place = sourcePlace(witness ?? {}) || asTyped(path);
    return element(
      "div",
      { className: `finding ${rank}` },
      element("strong", {}, `${rank}: ${code}`),
      ...(place ? [" at ", element("code", {}, place)] : []),
      native ? ` (${native})` : "",
      paragraph(message.startsWith(`${place}: `) ? message.slice(place.length + 2) : message),
    );
  });
}

function locationSentence(place) {
  const name = place.argument ?? "the view";
  const gap = place.distance ? counted(place.distance, "byte") : "just";
  const where = {
    element: () => `byte ${place.byte} of element ${toJson(place.point)} of ${name}`,
    padding: () => `in the padding of ${name}`,
  }[place.region]?.();
  const sentences = [`${hex(place.address)} is ${where ?? `${gap} ${place.region} ${name}`}.`];
  if (place.nearest_point) sentences.push(`The nearest element is ${toJson(place.nearest_point)}.`);
  if (!place.overrun_exact) sentences.push("The report does not say where the access began.");
  else if (place.overrun_bytes && place.overrun_bytes < place.access_size) {
    sentences.push(`${place.overrun_bytes} of the access's ${place.access_size} bytes are in no element.`);
  }
  return sentences.join(" ");
}

export function locations(list) {
  const rest = list.length > MAX_ROWS ? [paragraph(`The other ${list.length - MAX_ROWS} are not shown.`, "note")] : [];
  return [...list.slice(0, MAX_ROWS).map((place) => paragraph(locationSentence(place))), ...rest];
}

// As an image, the SVG can run no script whatever it holds.
export function picture(svg, alt = "The memory layout; the summary gives its figures.") {
  const src = URL.createObjectURL(new Blob([svg], { type: "image/svg+xml" }));
  const image = element("img", { src, alt });
  image.addEventListener("load", () => {
    image.style.minWidth = `${image.naturalWidth * MIN_PICTURE_SCALE}px`;
    URL.revokeObjectURL(src);
  });
  return [image];
}

function budget({ tiles: list, bytes, fits, local_memory_size: size }) {
  const inOtherCopies = list.reduce((sum, tile) => sum + BigInt(tile.bytes) * (BigInt(tile.copies) - 1n), 0n);
  const single = inOtherCopies ? [paragraph(`One copy takes ${counted(BigInt(bytes) - inOtherCopies, "byte")}.`)] : [];
  if (fits === null) return [paragraph(`${bytes} bytes in all. Choose a device to see if that fits.`), ...single];
  const spare = BigInt(size) - BigInt(bytes);
  const outcome = fits ? `fits, ${spare} to spare` : `does not fit${spare < 0 ? `, ${counted(-spare, "byte")} over` : ""}`;
  const total = `${bytes} of ${size} bytes: ${outcome}`;
  // A meter turns red where its value is past `high`, and its optimum is below `low`.
  const limit = Number(size);
  const scale = { max: Math.max(limit, Number(bytes)), low: limit + 0.25, high: limit + 0.5, optimum: 0 };
  return [element("meter", { ...scale, value: Number(bytes), ariaLabel: total }), paragraph(total, fits ? "good" : "bad"), ...single];
}

export function tiles(result) {
  const line = ({ argument, doc: { bounds }, bytes, copies }) => {
    const of = (key) => toJson(bounds.map((bound) => bound[key]));
    return row([argument, of("size"), of("stride"), bounds.map((bound) => bound.lb).join(", "), `${bytes}`, `${copies}`]);
  };
  const headings = ["argument", "size", "stride", "starts at", "bytes of a copy", "copies"];
  return [
    ...(result.tiles.length ? [table(headings, result.tiles, line)] : []),
    ...result.untiled.map(({ argument, reason }) => paragraph(`${argument} has no tile: ${reason}`)),
    ...budget(result),
    ...findings(result.findings),
  ];
}
