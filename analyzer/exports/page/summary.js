// The first view: what the analyzer's default report says, above the flame graph.

/**
 * @typedef {{function: ?string, file: ?string, line: ?number, percent: number}} Spot
 *
 * As summary.h gives it. It is of all the exported samples, and of the page's first metric.
 * @typedef {object} Summary
 * @property {(Spot & {kind: string, text: string, next: ?string})[]} findings
 * @property {(Spot & {calls: {name: string, percent: number}[]})[]} hotspots
 * @property {{text: string, next: ?string}[]} hints
 */

/** Of a hot spot or a call that is shown. */
const LEAST_PERCENT = 0.5;

/**
 * The choices that show a spot in Source or, if it has no line, in the flame graph.
 * @param {Spot} spot
 * @returns {Partial<State> & {chosen: number}}
 */
function wayTo({ function: name, file: path, line }) {
  const { functions, files, placeFunction, placeFile } = profile;
  const place = placeFunction.findIndex(
    (func, each) => functions[func].name === name && files[placeFile[each]]?.path === path,
  );
  if (line && place >= 0)
    return { view: "source", chosen: placeFunction[place], line: [placeFile[place], line] };
  return { view: "flame", chosen: Math.max(functions.findIndex((each) => each.name === name), TOTAL) };
}

/** @param {Spot} spot */
function spotLink(spot) {
  const way = wayTo(spot);
  const title = [spot.function, spot.file].filter(Boolean).join("\n");
  const name = way.chosen === TOTAL ? (spot.function ?? "") : profile.functions[way.chosen].brief;
  const place = spot.line ? `, ${spot.file?.split("/").pop()}:${spot.line}` : "";
  const onclick = () => change(way);
  return element("button", { className: "link", title, onclick }, ...breakable(name), place);
}

/**
 * @param {number} percent
 * @param {(Node | string)[]} words
 */
function summaryRow(percent, ...words) {
  const share = element("td", { className: "share" }, `${percent.toFixed(1)}%`);
  share.style.setProperty("--share", `${percent}%`);
  return element("tr", {}, share, element("td", { className: "name" }, ...words));
}

/** @param {?string} command */
const nextStep = (command) =>
  command ? [element("div", { className: "faint" }, "Next: ", element("code", {}, command))] : [];

/** @param {Summary["findings"][number]} finding */
const findingRow = (finding) =>
  summaryRow(
    finding.percent,
    element("b", {}, finding.kind),
    ...(finding.function === null ? [] : [" in ", spotLink(finding)]),
    element("div", {}, finding.text),
    ...nextStep(finding.next),
  );

/** @param {Summary["hotspots"][number]} spot */
function hotSpotRow(spot) {
  const [file, line] = wayTo(spot).line ?? [];
  const source = profile.files[file]?.lines[line]?.trim();
  const calls = spot.calls
    .filter(({ percent }) => percent >= LEAST_PERCENT)
    .map(({ name, percent }) => `${name} ${percent.toFixed(1)}%`);
  return summaryRow(
    spot.percent,
    spotLink(spot),
    element("span", { className: "faint" }, calls.length ? ` in ${calls.join(", ")}` : ""),
    ...(source ? [element("code", { className: "excerpt" }, source)] : []),
  );
}

/**
 * @param {string} title
 * @param {string} remark
 * @param {HTMLTableRowElement[]} rows
 */
function summaryPart(title, remark, rows) {
  const table = element("table", {}, element("tbody", {}, ...rows));
  table.setAttribute("aria-label", title);
  const heading = element("h2", {}, title, element("span", { className: "faint" }, ` · ${remark}`));
  return element("div", {}, heading, table);
}

const fillSummary = cached(
  () => [],
  () => {
    const { findings, hints } = profile.summary;
    const hotspots = profile.summary.hotspots.filter(({ percent }) => percent >= LEAST_PERCENT);
    const metric = profile.metrics[sortMetric()].name;
    const spots = !hotspots.length
      ? "none here"
      : `${metric} of each line with its library calls${isCompared() ? ", in the last of the compared runs" : ""}`;
    const causes = findings.length ? "the costliest first" : "none of the common causes stands out";
    const parts = element(
      "div",
      { className: findings.length ? "parts" : "" },
      ...(isCompared() ? [] : [summaryPart("Findings", causes, findings.map(findingRow))]),
      summaryPart("Hot spots", spots, hotspots.map(hotSpotRow)),
    );
    const advice = hints.map(({ text, next }) =>
      element("div", { className: "hint" }, element("b", {}, "Hint: "), text, ...nextStep(next)),
    );
    byId("summary-view").append(...advice, parts);
    byId("warnings").classList.toggle("blocked", findings.some(({ kind }) => kind === "blocked"));
    byId("summary-view").onkeydown = (event) =>
      moveFocus(event, [...parts.querySelectorAll("button")]);
  },
);

function renderSummary() {
  fillSummary();
  byId("summary-scope").hidden = !isFiltered() && state.metric === initialState().metric;
  renderGraph();
}
