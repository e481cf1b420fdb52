// The cards that answer about the document on show.

import * as api from "./api.js";
import { blobTable } from "./blob.js";
import { button, byId, counted, download, element, onSubmit, paragraph } from "./dom.js";
import { addressesOrReport, numbers, optionalNumber, wholeNumber } from "./fields.js";
import { documentText } from "./json.js";
import { kernelTable } from "./kernels.js";
import { listing, namesFile } from "./listing.js";
import { Refusal } from "./refusal.js";
import * as render from "./render.js";
import { abandon, fill, refuse } from "./runs.js";
import { verdict } from "./verdict.js";
import { witnesses } from "./witness.js";

const cards = [...byId("results").querySelectorAll(".card")];

// The document as the service normalised it, and as much of it as the questions need.
let doc = null;
let asked = null;
// The module in the table of kernels: the document itself, or the binary that its launch is from.
let module = null;
// The service's answers about the document, which a dropped source file is shown with.
let validated = null;
let traffic = null;
let isCropShown = false;

const ask = (operation, fields = {}) => api.call(operation, { doc: asked, ...fields });
const device = () => byId("device").value || null;

// Names and arguments are most of a library's module, and no answer here depends on them.
const figuresOnly = (whole) => ({
  ...whole,
  kernels: whole.kernels.map(({ name, demangled, arguments: _, ...figures }) => figures),
});

// The verdict's own card shows a refusal.
const validResult = () => validated.catch(() => null);
const isPtx = ({ code }) => /^\s*\.version\s/m.test(code ?? "");

// The lines do not wait for their traffic, which may take seconds to count.
async function showListing() {
  const [launch, pending] = [doc, validResult()];
  let isCurrent = null;
  await fill("accesses", async (isLatest) => {
    isCurrent = isLatest;
    const result = await pending;
    return result?.accesses ? listing(launch, result) : null;
  });
  const result = await pending;
  if (!isCurrent() || !result?.accesses || !isPtx(launch)) return;
  traffic ??= ask("traffic").catch((refusal) => ({ refusal }));
  const { accesses, refusal } = await traffic;
  const notes = refusal ? [paragraph(`Traffic is not counted: ${refusal.detail}.`, "note")] : [];
  if (isCurrent()) await fill("accesses", () => [...listing(launch, result, accesses), ...notes]);
}

function showVerdict() {
  const [judged, result] = [doc, (validated = ask("validate", { device: device() }))];
  const drawn = async () => (judged.kind === "launch" ? witnesses(judged, (await validResult())?.findings ?? []) : null);
  return Promise.all([fill("findings", async () => verdict(judged.kind, await result)), showListing(), fill("witness", drawn)]);
}

// Shows the text of dropped source files, and tells whether the launch on show names any of them.
export async function showSources(names) {
  const result = doc && (await validResult());
  if (!result || !names.some((name) => namesFile(result, name))) return false;
  await showListing();
  return true;
}

function showPicture(box) {
  isCropShown = Boolean(box);
  return fill("picture", async () => {
    try {
      return render.picture((await ask("draw", box)).svg);
    } catch (refusal) {
      if (refusal.code !== "invalid_document") throw refusal;
      return [paragraph(`There is no picture: ${refusal.detail}.`, "note")];
    }
  });
}

function showTiles() {
  return fill("tiles", async () => {
    if (doc.kind !== "kernel") return null;
    return render.tiles(await ask("tile", { device: device(), copies: wholeNumber(byId("tiles").elements.copies) }));
  });
}

function showKernels() {
  return fill("kernels", async () => {
    if (!module) return null;
    const [listed, { block, dynamic_shared_bytes: dynamic }] = [module, byId("kernels").elements];
    const fields = { device: device(), block: optionalNumber(block, 1), dynamic_shared_bytes: optionalNumber(dynamic, 0) };
    const result = await api.call("occupancy", { doc: figuresOnly(listed), ...fields });
    return listed === module ? kernelTable(listed, result.kernels, fields.dynamic_shared_bytes) : null;
  });
}

function showSummary() {
  return fill("summary", async (isLatest) => {
    const summary = await ask("describe");
    if (!isLatest()) return null;
    const { min, extent } = byId("crop").elements;
    min.placeholder = summary.mins?.join(", ") ?? "";
    extent.placeholder = summary.extents?.join(", ") ?? "";
    const named = summary.arguments?.map(({ name, ...figures }) => ({ name, ...figures }));
    return [render.facts({ kind: doc.kind, ...summary, arguments: named })];
  });
}

// Shows an empty form if the operation applies to the document, which only the service knows.
function offer(operation, fields) {
  const isUseless = ({ code }) => ["unsupported", "invalid_document", "too_large"].includes(code);
  return fill(operation, () => ask(operation, fields).then(() => [], (refusal) => (isUseless(refusal) ? null : [])));
}

async function showBlob(bytes) {
  let damage = null;
  await fill("hex", async (isLatest) => {
    if (!bytes) return null;
    const result = await api.callOnBytes("inspect", bytes);
    if (isLatest()) damage = result.error;
    return blobTable(bytes, result);
  });
  if (!damage) return;
  refuse(byId("hex"), new Refusal(damage));
  byId("hex").querySelector(".damaged")?.scrollIntoView({ block: "center" });
}

// For a document that has no form to locate in. The service says what stands in the way.
export async function reportObstacle(text) {
  const refusal = await ask("locate", { text }).then(() => null, (error) => error);
  if (refusal?.code === "unsupported") return `a ${doc.kind} has no memory to search`;
  if (!/no address/.test(refusal?.detail ?? "")) return refusal?.detail;
  return `its addresses are absolute, and this ${doc.kind} does not say where its arrays lie. Give each array its "address"`;
}

export function showLocations() {
  return fill("locate", async () => {
    const { locations, findings } = await ask("locate", addressesOrReport(byId("locate").elements.addresses));
    return [...render.locations(locations), ...render.findings(findings)];
  });
}

export async function saveBlob(saved, name, bytes = null) {
  download(bytes ?? (await api.encode(documentText(saved))), `${name}.bin`);
}

export const saveJson = (saved, name) => download(`${documentText(saved)}\n`, `${name}.json`);

// `inspect` makes the crop the document on show.
export function showCrop(inspect) {
  if (isCropShown) showPicture();
  return fill("crop", async (isLatest) => {
    const { min, extent } = byId("crop").elements;
    const [least, size] = [min, extent].map((field) => numbers(field, field.value.trim() || field.placeholder));
    const { doc: part, moved_bytes: moved, findings } = await ask("crop", { min: least, extent: size });
    if (isLatest()) await showPicture({ min: least, extent: size });
    const name = `${part.kind}-crop`;
    return [
      paragraph(`The first element moved by ${counted(moved, "byte")}. The picture shows the box.`),
      ...render.findings(findings),
      element("pre", {}, documentText(part)),
      element(
        "div",
        { className: "row" },
        button("Inspect the crop", () => inspect(part)),
        button("Save the crop as a blob", () => saveBlob(part, name).catch((refusal) => refuse(byId("crop"), refusal))),
        button("Save the crop as JSON", () => saveJson(part, name)),
      ),
    ];
  });
}

// A crop belongs to the numbers in its fields.
function dropCrop() {
  fill("crop", () => []);
  if (isCropShown) showPicture();
}

export const abandonCards = () => cards.forEach(abandon);
export const resetFields = () => cards.forEach((card) => card.reset?.());
export const showOnDevice = () => Promise.all([showVerdict(), showTiles(), showKernels()]);

// With no document, only the bytes of a damaged blob are left to show.
export function showCards(next, bytes, binary = null) {
  doc = next;
  module = doc?.kind === "module" ? doc : binary;
  traffic = null;
  asked = doc?.kind === "module" ? figuresOnly(doc) : doc;
  if (!doc) {
    cards.forEach((card) => (card.hidden = true));
    return showBlob(bytes);
  }
  return Promise.all([
    showOnDevice(),
    showPicture(),
    showSummary(),
    showBlob(bytes),
    offer("crop", { min: [], extent: [] }),
    offer("locate", { addresses: [] }),
  ]);
}

byId("crop").addEventListener("input", dropCrop);
onSubmit("tiles", showTiles);
onSubmit("kernels", showKernels);
onSubmit("locate", showLocations);
