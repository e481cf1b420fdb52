// The witnesses of a launch's findings, each drawn on its own array.

import * as api from "./api.js";
import { counted, element, paragraph } from "./dom.js";
import { toJson } from "./json.js";
import { asTyped } from "./refusal.js";
import { picture } from "./render.js";

const MAX_PICTURES = 3;
const CROP_COLOUR = "#0b5d2e";
const FAULT_COLOUR = "#b3261e";

// Shared memory and the arrays behind a table of addresses have no document at the finding's path.
function arrayOf(launch, { path, witness }) {
  const holder = asTyped(path).split("/").slice(1).reduce((part, key) => part?.[key], launch);
  return holder?.doc && !holder.pointers && (holder.name ?? witness.argument) === witness.argument ? holder.doc : null;
}

const pointOf = (witness) => witness?.point ?? witness?.nearest_point;

function actor(access) {
  const who = ["program", "lane", "block", "thread"].filter((key) => (access[key] ?? null) !== null);
  return `${who.map((key) => `${key} ${toJson(access[key])}`).join(", ")} ${access.access}s`.trim();
}

function sentence({ code, witness }) {
  const { argument, region, distance, line, other } = witness;
  const point = toJson(pointOf(witness));
  const gap = distance ? counted(distance, "byte") : "just";
  const outside = region === "padding" ? `in the padding of ${argument}` : `${gap} ${region} ${argument}`;
  const place = witness.point ? `element ${point} of ${argument}, which is highlighted` : `${outside}. The nearest element, ${point}, is highlighted`;
  const second = other ? ` At line ${other.line ?? "?"}, ${actor(other)} it too.` : "";
  return `${code}: at line ${line ?? "?"}, ${actor(witness)} ${place}.${second}`;
}

async function figure(launch, finding) {
  const min = pointOf(finding.witness);
  const { svg } = await api.call("draw", { doc: arrayOf(launch, finding), min, extent: min.map(() => 1) });
  // The service draws any highlighted box as a crop, in a green that here would say "proved".
  const label = finding.witness.point ? "witness" : "nearest";
  const named = svg.replace(/>(highlighted )?crop</g, `>${label}<`).replaceAll(CROP_COLOUR, FAULT_COLOUR);
  return element("figure", {}, element("figcaption", {}, sentence(finding)), ...picture(named, sentence(finding)));
}

// Null if no witness can be drawn.
export async function witnesses(launch, findings) {
  const drawable = findings.filter((one) => one.witness?.access && pointOf(one.witness) && arrayOf(launch, one));
  if (!drawable.length) return null;
  drawable.sort((one, other) => (other.severity === "error") - (one.severity === "error"));
  const figures = await Promise.all(drawable.slice(0, MAX_PICTURES).map((one) => figure(launch, one)));
  const rest = drawable.length - figures.length;
  return [...figures, ...(rest ? [paragraph(`Not drawn: ${counted(rest, "more finding")}.`, "note")] : [])];
}
