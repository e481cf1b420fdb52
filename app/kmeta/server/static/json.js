// JSON that keeps its numbers. An integer past 2**53 is a BigInt, and 2.0 does not turn into 2.

import { hex, Refusal } from "./refusal.js";

const LINE_CHARS = 54;
export const ADDRESS_KEYS = new Set(["address", "aligned_address", "host"]);

class WholeFloat {
  constructor(text) {
    this.text = text;
  }

  toString() {
    return this.text;
  }
}

export const isObject = (value) => value instanceof Object && Object.getPrototypeOf(value) === Object.prototype;

export function parseExact(text) {
  const hasFloatArgument = /"value":-?\d+\.0\b/.test(text);
  return JSON.parse(text, (key, value, context) => {
    if (!Number.isInteger(value)) return value;
    const isSafe = Number.isSafeInteger(value);
    if (context) return /[.e]/i.test(context.source) ? new WholeFloat(context.source) : isSafe ? value : BigInt(context.source);
    if (isSafe && !(key === "value" && hasFloatArgument)) return value;
    const detail = "this browser is too old to keep this document's numbers exact; update it, or use the command line";
    throw new Refusal({ code: "unsupported", detail });
  });
}

// Each value goes on one line if it fits there, or always if `indent` is null.
export function toJson(value, indent = null) {
  if (typeof value === "bigint" || value instanceof WholeFloat) return String(value);
  if (value === null || typeof value !== "object") return JSON.stringify(value);
  const [open, close] = Array.isArray(value) ? "[]" : "{}";
  const items = (inner) =>
    Object.entries(value).map(([key, item]) => (open === "[" ? "" : `${JSON.stringify(key)}: `) + toJson(item, inner));
  const flat = open + items(null).join(", ") + close;
  if (indent === null || indent.length + flat.length <= LINE_CHARS) return flat;
  return `${open}\n${indent}  ${items(`${indent}  `).join(`,\n${indent}  `)}\n${indent}${close}`;
}

function withHexAddresses(value) {
  if (Array.isArray(value)) return value.map(withHexAddresses);
  if (!isObject(value)) return value;
  // A kernel may have a constant that is called "address".
  const isAddress = (key, item) => typeof value.kind === "string" && ADDRESS_KEYS.has(key) && typeof item !== "string";
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [key, isAddress(key, item) ? hex(item) : withHexAddresses(item)]),
  );
}

// A launch's long fields go last, so that its grid and arguments are in sight.
function codeLast({ source_lines: lines, code, binary, ...rest }) {
  const long = Object.entries({ source_lines: lines, code, binary }).filter(([, value]) => value !== undefined);
  return { ...rest, ...Object.fromEntries(long) };
}

// For people to read, and for any JSON library: an address in quotes is never rounded.
export const documentText = (doc) => toJson(withHexAddresses(doc.kind === "launch" ? codeLast(doc) : doc), "");
