// The chosen function's source, with values beside each line.

const LINES_AROUND = 3;
const LINES_AT_ONCE = 3000;

/**
 * For each file that the function has samples in, their first and last line. The line that was
 * asked for counts as one of them.
 * @param {number} func
 */
function extentsOf(func) {
  const { placeFunction, placeFile, placeLine } = profile;
  /** @type {Map<number, {first: number, last: number}>} */
  const extents = new Map();
  placeFunction.forEach((owner, place) => {
    if (owner !== func || placeFile[place] === NONE) return;
    const line = placeLine[place];
    const { first, last } = extents.get(placeFile[place]) ?? { first: line, last: line };
    const asked = state.line[0] === placeFile[place] ? state.line[1] : line;
    extents.set(placeFile[place], {
      first: Math.min(first, line, asked),
      last: Math.max(last, line, asked),
    });
  });
  return extents;
}

/**
 * The first, if several are equal.
 * @param {number[]} weights
 */
const indexOfLargest = (weights) =>
  weights.reduce((best, weight, index) => (weight > weights[best] ? index : best), 0);

/** @param {number} place */
const hasText = (place) =>
  profile.files[profile.placeFile[place]]?.lines[profile.placeLine[place]] !== undefined;

/**
 * Those that have text or samples, in order.
 * @param {number} file
 * @param {number} first
 * @param {number} last
 */
function linesBetween(file, first, last) {
  const sampled = profile.placeLine.filter((_, place) => profile.placeFile[place] === file);
  const lines = new Set([...Object.keys(profile.files[file].lines).map(Number), ...sampled]);
  return [...lines].filter((line) => line >= first && line <= last).sort((a, b) => a - b);
}

/**
 * @param {number} file
 * @param {number} first
 * @param {number} last The function's own lines.
 */
function listingOf(file, first, last) {
  const lines = linesBetween(file, first - LINES_AROUND, last + LINES_AROUND);
  const { path, caution, lines: texts } = profile.files[file];
  const rowOfLine = new Map(lines.map((line, row) => [line, row]));
  const rowOfPlace = Int32Array.from(profile.placeLine, (line, place) =>
    profile.placeFile[place] === file ? (rowOfLine.get(line) ?? -1) : -1,
  );
  const values = currentMeasures().map(({ nodes }) =>
    measureGroups(nodes, rowOfPlace, lines.length),
  );
  /** @param {number} row */
  const followsGap = (row) => row > 0 && lines[row] > lines[row - 1] + 1;
  const marks = new Uint8Array(lines.length);
  currentMarks()?.lines.forEach((mark, place) => {
    if (rowOfPlace[place] >= 0) marks[rowOfPlace[place]] = mark;
  });
  /**
   * @param {string} title
   * @param {keyof Values} flavour
   */
  const columnsOf = (title, flavour) =>
    amountColumns(
      title,
      values.map((each) => each[flavour]),
      (row) => Boolean(marks[row] & NOISE_MARKS[flavour]),
    );
  /** @type {Column[]} */
  const columns = [
    ...columnsOf("Exclusive", "exclusive"),
    ...columnsOf("Inclusive", "inclusive"),
    {
      title: "Line",
      key: (row) => lines[row],
      cell: (row) =>
        element("td", { className: "faint" }, `${followsGap(row) ? "⋯ " : ""}${lines[row]}`),
    },
    {
      title: "Source",
      className: "text",
      key: (row) => lines[row],
      cell: (row) => element("td", { className: "code" }, texts[lines[row]] ?? ""),
    },
  ];
  const weights = lines.map((line, row) =>
    line < first || line > last
      ? -1
      : values.reduce((sum, { inclusive }) => sum + inclusive[row], 0),
  );
  const hottest = indexOfLargest(weights);
  const [askedFile, askedLine] = state.line;
  const current = askedFile === file ? Math.max(lines.indexOf(askedLine), 0) : hottest;
  const { table, more } = tableOf(columns, [...lines.keys()], current + LINES_AT_ONCE);
  addHeadings(table, columns);
  if (askedFile === file || !state.line.length)
    table.tBodies[0].rows[current].setAttribute("aria-current", "true");
  const warning = element("p", { className: "caution", hidden: !caution }, caution ?? "");
  return [element("h2", {}, path), warning, table, more];
}

/**
 * The function with the most weight, if each stack goes to the innermost of its places that count.
 * It is TOTAL, which is 0, if that has no more than the least share.
 * @param {(place: number) => boolean} counts
 */
function heaviestAmong(counts, leastShare = 0.02) {
  const { nodeParent, nodePlace, nodeFunction } = profile;
  const isCounted = profile.placeLine.map((_, place) => Number(counts(place)));
  const owners = new Uint32Array(nodePlace.length);
  const weights = new Float64Array(profile.functions.length);
  const measures = currentMeasures();
  for (let node = 1; node < owners.length; node++) {
    owners[node] = isCounted[nodePlace[node]] ? nodeFunction[node] : owners[nodeParent[node]];
    for (const { nodes } of measures) weights[owners[node]] += nodes.exclusive[node];
  }
  weights[TOTAL] = leastShare * weights.reduce((sum, weight) => sum + weight, 0);
  return indexOfLargest([...weights]);
}

/** What the listings show until a function is chosen: if possible the user's own, with its text. */
const suggestedFunction = cached(
  () => [currentMeasures()],
  () => {
    /** @param {number} place */
    const isOwn = (place) => profile.functions[profile.placeFunction[place]].isOwn;
    return (
      heaviestAmong((place) => isOwn(place) && hasText(place)) ||
      heaviestAmong(isOwn) ||
      heaviestAmong(hasText) ||
      heaviestAmong((place) => profile.placeFile[place] !== NONE) ||
      heaviestAmong((place) => profile.functions[profile.placeFunction[place]].object !== null, 0)
    );
  },
);

const listedFunction = () => (state.chosen === TOTAL ? suggestedFunction() : state.chosen);

/**
 * Fills a view with listings, and scrolls to the first marked row.
 * @param {string} id
 * @param {HTMLElement[]} parts
 */
function showListings(id, parts) {
  byId(id).replaceChildren(...parts);
  const row = byId(id).querySelector("tr[aria-current]");
  if (row) scrollToRow(/** @type {HTMLTableRowElement} */ (row), "center");
}

const renderSource = cached(
  () => [currentMeasures(), state.chosen, String(state.line), visits],
  () => {
    const func = listedFunction();
    const { label, line: declared } = profile.functions[func];
    const listings = [...extentsOf(func)].flatMap(([file, { first, last }]) =>
      listingOf(file, Math.min(first, declared || first), last),
    );
    const note = listings.length
      ? noiseNote()
      : `${func === TOTAL ? "This profile" : label} has no line information. Build with -g, install the debug files, or see Disassembly.`;
    showListings("source-view", [...listings, element("p", { className: "faint" }, note)]);
  },
);
