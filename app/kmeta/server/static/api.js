// Calls to the public API.

import { parseExact, toJson } from "./json.js";
import { Refusal } from "./refusal.js";

const DOC_PREFIX = '{"doc":';

// Kept in memory only: storage would outlive the visit.
let token = "";

export function useToken(value) {
  token = value.trim();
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
export const callOnBytes = (operation, bytes) => resultOf(post(operation, bytes));

// The text goes as typed, so that the service judges it and no number passes through a float.
export async function encode(text) {
  try {
    const reply = await post("encode", `${DOC_PREFIX}${text}}`);
    return new Uint8Array(await reply.arrayBuffer());
  } catch (refusal) {
    const inEditor = (_, column) => `line 1, column ${column - DOC_PREFIX.length}`;
    refusal.message = refusal.message.replace(/line 1, column (\d+)/, inEditor);
    throw refusal;
  }
}
