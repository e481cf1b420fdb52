// Building nodes. Text is only ever added as text.

export const MAX_ROWS = 2000;

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

export const paragraph = (text, className = "") => element("p", { className }, text);
export const button = (text, onclick) => element("button", { type: "button", onclick }, text);
export const row = (cells) => element("tr", {}, ...cells.map((cell) => element("td", {}, cell ?? "–")));
export const counted = (count, noun) => `${count} ${noun}${Number(count) === 1 ? "" : "s"}`;

// A heading is text or a whole cell. Only the rows that are shown get built.
export function table(headings, items, toRow) {
  const cell = (heading) => (heading instanceof Node ? heading : element("th", { scope: "col" }, heading));
  const cut = items.length > MAX_ROWS ? [element("caption", {}, `The first ${MAX_ROWS} of ${items.length} rows`)] : [];
  // On a narrow screen each cell shows its own heading.
  const labelled = (node) => {
    [...node.cells].forEach((one, column) => (one.dataset.label = headings[column].textContent ?? headings[column]));
    return node;
  };
  return element(
    "table",
    { className: "records" },
    ...cut,
    element("thead", {}, element("tr", {}, ...headings.map(cell))),
    element("tbody", {}, ...items.slice(0, MAX_ROWS).map(toRow).map(labelled)),
  );
}

export function download(content, name) {
  const href = URL.createObjectURL(new Blob([content]));
  element("a", { href, download: name }).click();
  URL.revokeObjectURL(href);
}

export function onSubmit(id, action) {
  byId(id).addEventListener("submit", (event) => {
    event.preventDefault();
    action(event.target.elements);
  });
}
