// The cards that answer about the document on show.

import * as api from "./api.js";
import { blobTable } from "./blob.js";
import { button, byId, counted, download, element, onSubmit, paragraph } from "./dom.js";
import { addressesOrReport, numbers, positiveNumber } from "./fields.js";
import { documentText } from "./json.js";
import { kernelTable } from "./kernels.js";
import { Refusal } from "./refusal.js";
import * as render from "./render.js";
import { abandon, fill, refuse } from "./runs.js";

const cards = [...byId("results").querySelectorAll(".card")];

// The document as the service normalised it, and as much of it as the questions need.
let doc = null;
let asked = null;

const ask = (operation, fields = {}) => api.call(operation, { doc: asked, ...fields });
const device = () => byId("device").value || null;

// Names and arguments are most of a library's module, and no answer here depends on them.
const figuresOnly = (module) => ({
  ...module,
  kernels: module.kernels.map(({ name, demangled, arguments: _, ...figures }) => figures),
});

function showVerdict() {
  const result = ask("validate", { device: device() });
  const accesses = async () => {
    const list = (await result.catch(() => null))?.accesses;
    return list ? render.accesses(list) : null;
  };
  return Promise.all([fill("findings", async () => render.verdict(await result)), fill("accesses", accesses)]);
}

function showPicture(box) {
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
    return render.tiles(await ask("tile", { device: device(), copies: positiveNumber(byId("tiles").elements.copies) }));
  });
}

function showKernels() {
  return fill("kernels", async () => {
    if (doc.kind !== "module") return null;
    const [module, { block }] = [doc, byId("kernels").elements];
    const result = await ask("occupancy", { device: device(), block: block.value.trim() ? positiveNumber(block) : null });
    return module === doc ? kernelTable(module, result.kernels) : null;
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

export const abandonCards = () => cards.forEach(abandon);
export const resetFields = () => cards.forEach((card) => card.reset?.());
export const showOnDevice = () => Promise.all([showVerdict(), showTiles(), showKernels()]);

// With no document, only the bytes of a damaged blob are left to show.
export function showCards(next, bytes) {
  doc = next;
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

onSubmit("tiles", showTiles);
onSubmit("kernels", showKernels);
onSubmit("locate", showLocations);
