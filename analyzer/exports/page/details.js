// The side panel: the chosen function between its callers and its callees.

const CALLS_AT_ONCE = 12;

/** Shares of the room that the panel and the view have together. */
const PANEL = { least: 0.15, most: 0.75, step: 0.05 };

/**
 * @param {string} title
 * @param {Float64Array[]} values By side shown, and by function.
 * @param {(func: number) => boolean} isSignificant
 */
function functionList(title, values, isSignificant) {
  const columns = amountColumns("", values, isSignificant);
  const funcs = [...profile.functions.keys()].filter((func) =>
    values.some((amounts) => amounts[func] > 0),
  );
  const rows = sortedRows(funcs, columns[columns.length - 1]);
  const { table, more } = tableOf([...columns.slice(-2), nameColumn(rows)], rows, CALLS_AT_ONCE);
  table.setAttribute("aria-label", title);
  const remark = element(
    "span",
    { className: "faint" },
    isCompared() ? ` · #${state.side + 1} and the change` : "",
  );
  return rows.length ? [element("div", {}, element("h3", {}, title, remark), table, more)] : [];
}

/** @param {number} func */
function describeFunction(func) {
  const { name, object } = profile.functions[func];
  /** @param {keyof Values} flavour */
  const fact = (flavour) => {
    const amounts = functionAmounts(func, flavour);
    const isMarked = exceedsNoise(func, flavour);
    const className = isCompared() ? changeClass(amounts[0], amounts[1], isMarked) : "";
    return element("span", { className }, amountsText(amounts) + (isMarked ? " !" : ""));
  };
  const calls = currentMeasures().map((measured) => measureCalls(measured, func));
  /**
   * @param {string} title
   * @param {"callers" | "callees"} end
   */
  const neighbours = (title, end) => {
    const marked = new Set(currentMarks()?.[end]);
    return functionList(
      title,
      calls.map((each) => each[end]),
      (other) => marked.has(`${func} ${other}`),
    );
  };
  const facts = definitions([
    ["Inclusive", fact("inclusive")],
    ["Exclusive", fact("exclusive")],
  ]);
  return [
    element("h2", {}, name),
    element("p", { className: "faint" }, object ?? ""),
    element("dl", {}, ...facts),
    element(
      "div",
      { className: "lists" },
      ...neighbours("Callers", "callers"),
      ...neighbours("Callees", "callees"),
    ),
  ];
}

/** Shown until a function is chosen. */
function describeHottest() {
  const isMatch = currentMatches();
  const flavour = isMatch ? "inclusive" : "exclusive";
  /** @param {Measure} measured */
  const listed = ({ functions }) =>
    functions[flavour].map((amount, func) => ((isMatch?.[func] ?? func !== TOTAL) ? amount : 0));
  const title = isMatch ? "Matches" : isCompared() ? "Most changed" : "Hottest functions";
  return [
    ...functionList(`${title}, ${flavour}`, currentMeasures().map(listed), (func) =>
      exceedsNoise(func, flavour),
    ),
    element("p", { className: "faint" }, "Choose a box or a name to see its callers and callees."),
  ];
}

const renderDetails = cached(
  () => [currentMeasures(), state.chosen, state.chosen === TOTAL && currentMatches()],
  () => {
    const details = byId("details");
    const hadFocus = details.contains(document.activeElement);
    details.replaceChildren(
      ...(state.chosen === TOTAL ? describeHottest() : describeFunction(state.chosen)),
    );
    details.scrollTop = 0;
    if (hadFocus) details.querySelector("button")?.focus({ preventScroll: true });
  },
);

/** In a narrow window the panel is below the view. */
const isPanelBelow = () => byId("splitter").offsetWidth > byId("splitter").offsetHeight;

/**
 * The share that the panel would have if it started there.
 * @param {{x: number, y: number}} point
 */
function panelShareAt({ x, y }) {
  const { right, bottom, width, height } = byId("panes").getBoundingClientRect();
  return isPanelBelow() ? (bottom - y) / height : (right - x) / width;
}

/** @param {number} share */
function resizePanel(share) {
  const percent = Math.round(1000 * Math.min(Math.max(share, PANEL.least), PANEL.most)) / 10;
  byId("panes").style.setProperty("--panel-size", `${percent}%`);
  byId("splitter").setAttribute("aria-valuenow", String(percent));
  render();
}

function setUpDetails() {
  const splitter = byId("splitter");
  splitter.onpointerdown = ({ pointerId }) => splitter.setPointerCapture(pointerId);
  splitter.onpointermove = (event) => {
    if (splitter.hasPointerCapture(event.pointerId)) resizePanel(panelShareAt(event));
  };
  splitter.onkeydown = (event) => {
    const way = { ArrowLeft: 1, ArrowUp: 1, ArrowRight: -1, ArrowDown: -1 }[event.key];
    if (!way || hasModifier(event)) return;
    event.preventDefault();
    resizePanel(panelShareAt(byId("details").getBoundingClientRect()) + way * PANEL.step);
  };
}
