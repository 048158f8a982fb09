// The chosen function's source, with values beside each line.

const LINES_AROUND = 3;
const LINES_AT_ONCE = 3000;

/**
 * For each file that the function has samples in, their first and last line.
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
    extents.set(placeFile[place], { first: Math.min(first, line), last: Math.max(last, line) });
  });
  return extents;
}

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
  /** @type {Column[]} */
  const columns = [
    ...amountColumns(
      "Exclusive",
      values.map(({ exclusive }) => exclusive),
    ),
    ...amountColumns(
      "Inclusive",
      values.map(({ inclusive }) => inclusive),
    ),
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
  const hottest = weights.reduce((best, weight, row) => (weight > weights[best] ? row : best), 0);
  const { table, more } = tableOf(columns, [...lines.keys()], hottest + LINES_AT_ONCE);
  addHeadings(table, columns);
  table.tBodies[0].rows[hottest].setAttribute("aria-current", "true");
  const warning = element("p", { className: "caution", hidden: !caution }, caution ?? "");
  return [element("h2", {}, path), warning, table, more];
}

/** Until one is chosen, the function with the most exclusive weight that has lines. */
function functionForSource() {
  if (state.chosen !== TOTAL) return state.chosen;
  const withLines = new Set(
    profile.placeFunction.filter((_, place) => profile.placeFile[place] !== NONE),
  );
  return sortedRows([...withLines], currentColumns()[0])[0] ?? TOTAL;
}

const renderSource = cached(
  () => [currentMeasures(), state.chosen],
  () => {
    const func = functionForSource();
    const { label, line: declared } = profile.functions[func];
    const listings = [...extentsOf(func)].flatMap(([file, { first, last }]) =>
      listingOf(file, Math.min(first, declared || first), last),
    );
    const lack = `${func === TOTAL ? "This profile" : label} has no line information. Build with -g, or install the debug files.`;
    byId("source-view").replaceChildren(...(listings.length ? listings : [element("p", {}, lack)]));
    byId("source-view")
      .querySelector("[aria-current]")
      ?.scrollIntoView({ block: "center", inline: "start" });
  },
);
