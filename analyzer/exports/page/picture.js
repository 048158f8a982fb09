// Zoom, search and the window's width for the SVG flame graph, which is whole without them.

const HINT = "Click or Enter zooms, arrows move, / searches and Esc starts over.";

/** The most that the rounding of a box's edges can amount to. */
const ROUNDING = 0.005;

const picture = document.documentElement;
const hint = /** @type {Element} */ (document.getElementById("hint"));
const captionGroup = /** @type {Element} */ (document.getElementById("captions"));
const graph = /** @type {HTMLElement} */ (document.getElementById("boxes"));
const [padding, characterWidth, rowHeight] = ["padding", "character", "row"].map((name) =>
  Number(graph.dataset[name]),
);

/**
 * @param {Element} element
 * @param {string} name
 */
const numberOf = (element, name) => Number(element.getAttribute(name));

/** Level by level, and from left to right. */
const boxes = [...graph.querySelectorAll("g")].map((group) => {
  const [tooltip, rect, text] = group.children;
  const [left, top, width] = ["x", "y", "width"].map((name) => numberOf(rect, name));
  const title = tooltip.textContent ?? "";
  const name = title.slice(0, numberOf(group, "data-name-length"));
  return { group, rect, text, left, top, width, title, name, label: group.dataset.label ?? "" };
});
const [root] = boxes;

/** @typedef {typeof root} Box */

let [zoomed, cursor] = [root, root];
let searchResult = "";

/** @type {{text: string, wraps: boolean}[]} */
const captions = [];
for (const { classList, textContent } of captionGroup.children) {
  if (!classList.contains("continued"))
    captions.push({ text: "", wraps: classList.contains("wrapped") });
  captions[captions.length - 1].text += textContent;
}

/** As svg.c has written them. */
const written = {
  height: numberOf(picture, "height"),
  captionRows: captionGroup.children.length,
  firstCaption: captionGroup.children[0],
};

const graphWidth = () => Math.max(picture.getBoundingClientRect().width - 2 * root.left, 100);

/** @param {string} text */
const widthOfText = (text) => text.length * characterWidth;

/** @param {string} text */
function cutToFit(text) {
  const room = Math.floor(graphWidth() / characterWidth);
  return text.length <= room ? text : `${text.slice(0, room - 1)}…`;
}

/**
 * Whether one of them lies under the other.
 * @param {Box} a
 * @param {Box} b
 */
const overlap = (a, b) =>
  Math.min(a.left + a.width, b.left + b.width) - Math.max(a.left, b.left) >= ROUNDING;

function placeBoxes() {
  const whole = graphWidth();
  const scale = whole / (zoomed.width || 1);
  for (const box of boxes) {
    const isOuter = box.group.classList.toggle("outer", box.top < zoomed.top);
    if (box.group.classList.toggle("away", !overlap(box, zoomed))) continue;
    const left = root.left + (isOuter ? 0 : (box.left - zoomed.left) * scale);
    const width = isOuter ? whole : box.width * scale;
    box.rect.setAttribute("x", String(left));
    box.rect.setAttribute("width", String(width));
    box.text.setAttribute("x", String(left + padding));
    box.text.textContent = clipLabel(box.label, width - padding, widthOfText);
  }
}

/** Wraps them anew, and moves the graph by the rows that this gains or loses. */
function placeCaptions() {
  const room = Math.floor(graphWidth() / characterWidth);
  const line = new RegExp(`.{1,${room}}(?: |$)|.{${room}}`, "gsu");
  const rows = captions.flatMap(({ text, wraps }) =>
    wraps ? (text.match(line) ?? []) : [cutToFit(text)],
  );
  const top = numberOf(written.firstCaption, "y");
  captionGroup.replaceChildren(
    ...rows.map((textContent, row) => {
      const copy = /** @type {Element} */ (written.firstCaption.cloneNode());
      copy.setAttribute("y", String(top + row * rowHeight));
      return Object.assign(copy, { textContent });
    }),
  );
  const shift = (rows.length - written.captionRows) * rowHeight;
  for (const moved of [hint, graph]) moved.setAttribute("transform", `translate(0 ${shift})`);
  picture.setAttribute("height", String(written.height + shift));
}

function showHint() {
  const text = cursor === zoomed ? searchResult || HINT : cursor.title;
  hint.textContent = cutToFit(text);
}

/** @param {Box} [box] */
function moveCursor(box) {
  if (!box) return;
  cursor.group.classList.remove("cursor");
  cursor = box;
  cursor.group.classList.add("cursor");
  cursor.rect.scrollIntoView({ block: "nearest" });
  showHint();
}

/** @param {Box} [box] */
function zoom(box) {
  if (!box) return;
  zoomed = box;
  placeBoxes();
  moveCursor(box);
}

/** @param {string} text Empty to end the search. */
function search(text) {
  const { finds, problem } = readSearch(text);
  const matches = boxes.filter((box) =>
    box.group.classList.toggle("match", text !== "" && box !== root && finds(box)),
  );
  graph.classList.toggle("searching", matches.length > 0);
  let covered = 0;
  let end = 0;
  for (const { left, width } of matches.sort((a, b) => a.left - b.left)) {
    covered += Math.max(left + width - Math.max(left, end), 0);
    end = Math.max(end, left + width);
  }
  const share = ((100 * covered) / (root.width || 1)).toFixed(1);
  searchResult = problem || (text && `${share}% in the boxes drawn match ${text}`);
  moveCursor(zoomed);
}

/**
 * Those that many rows below the box, that lie under or over `within`.
 * @param {Box} box
 * @param {number} rows
 */
const boxesBelow = (box, rows, within = box) =>
  boxes.filter((each) => each.top === box.top + rows * rowHeight && overlap(each, within));

/** @param {number} step */
function beside(step) {
  const row = boxesBelow(cursor, 0, zoomed);
  return row[row.indexOf(cursor) + step];
}

/** @type {Record<string, () => void>} */
const ACTIONS = {
  ArrowUp: () => moveCursor(boxesBelow(cursor, -1)[0]),
  ArrowDown: () =>
    moveCursor(
      boxesBelow(cursor, 1, cursor.top < zoomed.top ? zoomed : cursor).sort(
        (a, b) => b.width - a.width,
      )[0],
    ),
  ArrowLeft: () => moveCursor(beside(-1)),
  ArrowRight: () => moveCursor(beside(1)),
  Enter: () => zoom(cursor),
  Backspace: () => zoom(boxesBelow(zoomed, -1)[0]),
  "/": () => search(prompt("Search: text or /regex/") ?? ""),
  Escape: () => {
    search("");
    zoom(root);
  },
};

function fitWindow() {
  placeCaptions();
  placeBoxes();
  showHint();
}

for (const box of boxes) box.group.onclick = () => zoom(box);
document.onkeydown = (event) => {
  if (!ACTIONS[event.key] || event.ctrlKey || event.altKey || event.metaKey) return;
  event.preventDefault();
  ACTIONS[event.key]();
};
picture.removeAttribute("viewBox");
picture.setAttribute("width", "100%");
addEventListener("resize", fitWindow);
fitWindow();
