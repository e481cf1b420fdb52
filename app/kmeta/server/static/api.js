// Calls to the public API. Integers past 2**53 are BigInt here, so that they stay exact.

const LINE_CHARS = 54;
const DOC_PREFIX = '{"doc":';

export class Refusal extends Error {
  constructor({ code, detail, path, blob_offset: blobOffset }) {
    const place = (path ? ` at ${path}` : "") + (blobOffset === undefined ? "" : ` (byte ${blobOffset})`);
    super(`${code}${place}: ${detail}`);
    Object.assign(this, { code, path: path ?? "" });
  }
}

// Kept in memory only: storage would outlive the visit.
let token = "";

export function useToken(value) {
  token = value.trim();
}

function parseExact(text) {
  return JSON.parse(text, (_, value, context) => {
    if (!Number.isInteger(value) || Number.isSafeInteger(value)) return value;
    if (!context) {
      throw new Refusal({ code: "unsupported", detail: "this browser is too old to keep 64-bit numbers exact" });
    }
    return /^-?\d+$/.test(context.source) ? BigInt(context.source) : value;
  });
}

// JSON with each value on one line if it fits there, or always if `indent` is null.
export function toJson(value, indent = null) {
  if (typeof value === "bigint") return String(value);
  if (value === null || typeof value !== "object") return JSON.stringify(value);
  const [open, close] = Array.isArray(value) ? "[]" : "{}";
  const items = (inner) =>
    Object.entries(value).map(([key, item]) => (open === "[" ? "" : `${JSON.stringify(key)}: `) + toJson(item, inner));
  const flat = open + items(null).join(", ") + close;
  if (indent === null || indent.length + flat.length <= LINE_CHARS) return flat;
  return `${open}\n${indent}  ${items(`${indent}  `).join(`,\n${indent}  `)}\n${indent}${close}`;
}

async function send(operation, options = {}) {
  let reply;
  try {
    const headers = token ? { Authorization: `Bearer ${token}` } : {};
    reply = await fetch(`v1/${operation}`, { ...options, headers });
  } catch (error) {
    throw new Refusal({ code: "unavailable", detail: `the service does not answer (${error.message})` });
  }
  if (reply.ok) return reply;
  const fromProxy = { code: "unavailable", detail: `the service answered with the status ${reply.status}` };
  throw new Refusal(await reply.json().catch(() => fromProxy));
}

const post = (operation, body) => send(operation, { method: "POST", body });
const resultOf = async (reply) => parseExact(await (await reply).text());

export const devices = () => resultOf(send("devices"));
export const call = (operation, request) => resultOf(post(operation, toJson(request)));
export const callOnBlob = (operation, bytes) => resultOf(post(operation, bytes));

// The text goes as typed, so that the service judges it and no number passes through a float.
export async function encode(text) {
  try {
    const reply = await post("encode", `${DOC_PREFIX}${text}}`);
    return new Uint8Array(await reply.arrayBuffer());
  } catch (refusal) {
    const asTyped = (_, column) => `line 1, column ${column - DOC_PREFIX.length}`;
    refusal.message = refusal.message.replace(/line 1, column (\d+)/, asTyped);
    throw refusal;
  }
}
