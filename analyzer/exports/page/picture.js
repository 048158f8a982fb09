// Zoom and search for the SVG flame graph, which is whole without them.
"use strict";

const HINT = "Click a box to zoom, press / to search and Esc to start over.";

/** The most that the rounding of a box's edges can amount to. */
const ROUNDING = 0.005;

const hint = /** @type {Element} */ (document.getElementById("hint"));
const graph = /** @type {HTMLElement} */ (document.getElementById("boxes"));
const [padding, characterWidth] = [graph.dataset.padding, graph.dataset.character].map(Number);

const boxes = [...graph.querySelectorAll("g")].map((group) => {
  const [, rect, text] = group.children;
  const [left, top, width] = ["x", "y", "width"].map((name) => Number(rect.getAttribute(name)));
  return { group, rect, text, left, top, width, label: group.dataset.label ?? "" };
});
const [root] = boxes;

/** @param {typeof root} zoomed */
function zoom(zoomed) {
  const scale = root.width / (zoomed.width || 1);
  for (const box of boxes) {
    const isOuter = box.top < zoomed.top;
    const overlap =
      Math.min(box.left + box.width, zoomed.left + zoomed.width) - Math.max(box.left, zoomed.left);
    box.group.classList.toggle("outer", isOuter);
    if (box.group.classList.toggle("away", overlap < ROUNDING)) continue;
    const left = root.left + (isOuter ? 0 : (box.left - zoomed.left) * scale);
    const width = isOuter ? root.width : box.width * scale;
    const room = Math.floor((width - padding) / characterWidth);
    box.rect.setAttribute("x", String(left));
    box.rect.setAttribute("width", String(width));
    box.text.setAttribute("x", String(left + padding));
    box.text.textContent =
      box.label.length <= room ? box.label : room < 3 ? "" : `${box.label.slice(0, room - 1)}…`;
  }
}

/** @param {string} text Empty to end the search. */
function search(text) {
  const lower = text.toLowerCase();
  const matches = boxes.filter(({ group, label }) =>
    group.classList.toggle("match", text !== "" && label.toLowerCase().includes(lower)),
  );
  let covered = 0;
  let end = 0;
  for (const { left, width } of matches.sort((a, b) => a.left - b.left)) {
    covered += Math.max(left + width - Math.max(left, end), 0);
    end = Math.max(end, left + width);
  }
  hint.textContent = text
    ? `${text}: ${((100 * covered) / (root.width || 1)).toFixed(1)}% in the boxes drawn`
    : HINT;
}

for (const box of boxes) box.group.onclick = () => zoom(box);
document.onkeydown = (event) => {
  if (event.key === "/") {
    event.preventDefault();
    search(prompt("Search for functions that contain") ?? "");
  } else if (event.key === "Escape") {
    search("");
    zoom(root);
  }
};
hint.textContent = HINT;
