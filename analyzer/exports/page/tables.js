// The table of functions, and the chosen function between its callers and its callees.

const FUNCTIONS_AT_ONCE = 100;
const CALLS_AT_ONCE = 12;

/**
 * @typedef {object} Column
 * @property {string} title
 * @property {string} [className]
 * @property {(row: number) => HTMLTableCellElement} cell
 * @property {(row: number) => number | string} key To sort by.
 */

/**
 * A value and its share, or two values and their difference.
 * @param {string} title
 * @param {Float64Array[]} values By side shown.
 * @param {(row: number) => boolean} [isSignificant]
 * @returns {Column[]}
 */
function amountColumns(title, values, isSignificant) {
  const [first, second] = values;
  const { total } = currentMeasures()[0];
  /**
   * @param {string} heading
   * @param {Float64Array} amounts
   * @returns {Column}
   */
  const plain = (heading, amounts) => ({
    title: heading,
    key: (row) => amounts[row],
    cell: (row) => element("td", {}, amounts[row] ? amountText(amounts[row]) : ""),
  });
  /** @param {number} row */
  const shareCell = (row) => {
    const cell = element(
      "td",
      { className: "share" },
      first[row] ? percentText(first[row], total) : "",
    );
    cell.style.setProperty("--share", percentText(first[row], total));
    return cell;
  };
  /** @param {number} row */
  const changeCell = (row) => {
    const text = first[row] === second[row] ? "" : differenceText(first[row], second[row]);
    const growth = growthText(first[row], second[row]);
    if (!isSignificant?.(row)) return element("td", { className: "faint", title: growth }, text);
    const className = second[row] > first[row] ? "worse" : "better";
    return element("td", { className, title: `${growth}, which exceeds noise` }, `! ${text}`);
  };
  if (!second)
    return [plain(title, first), { title: "%", key: (row) => first[row], cell: shareCell }];
  return [
    plain(`${title} #1`, first),
    plain(`#${state.side + 1}`, second),
    { title: "Change", key: (row) => Math.abs(second[row] - first[row]), cell: changeCell },
  ];
}

/** @type {Column} */
const NAME_COLUMN = {
  title: "Function",
  className: "name",
  key: (func) => profile.functions[func].name,
  cell: (func) => {
    const { name, label } = profile.functions[func];
    const button = element("button", { title: name, value: String(func), tabIndex: -1 }, label);
    return element("td", { className: "name" }, button);
  },
};

/** @type {Column} */
const OBJECT_COLUMN = {
  title: "Object",
  className: "text",
  key: (func) => profile.functions[func].object ?? "",
  cell: (func) => element("td", { className: "text faint" }, profile.functions[func].object ?? ""),
};

/**
 * Numbers fall and names rise.
 * @param {number[]} rows
 * @param {Column} column
 */
function sortedRows(rows, { key }) {
  return rows
    .map((row) => ({ row, by: key(row) }))
    .sort(({ by: x }, { by: y }) =>
      typeof x === "number" ? Number(y) - x : Number(x > y) - Number(x < y),
    )
    .map(({ row }) => row);
}

/** @param {KeyboardEvent} event */
const hasModifier = (event) => event.ctrlKey || event.altKey || event.metaKey;

/**
 * A list is one stop for Tab, and the arrows move in it.
 * @param {KeyboardEvent} event
 * @param {HTMLElement[]} items
 */
function moveFocus(event, items) {
  const here = items.indexOf(/** @type {HTMLElement} */ (event.target));
  const next =
    items[
      { ArrowUp: here - 1, ArrowDown: here + 1, Home: 0, End: items.length - 1 }[event.key] ?? -1
    ];
  if (here < 0 || !next || hasModifier(event)) return;
  event.preventDefault();
  next.focus();
}

/**
 * A table, and a button that shows more of it.
 * @param {Column[]} columns
 * @param {number[]} rows
 * @param {number} atOnce
 */
function tableOf(columns, rows, atOnce) {
  const body = element("tbody");
  const more = element("button", { className: "more" });
  const buttons = () => [...body.querySelectorAll("button")];
  const extend = () => {
    for (const row of rows.slice(body.rows.length, 2 * body.rows.length + atOnce))
      body.append(element("tr", {}, ...columns.map(({ cell }) => cell(row))));
    more.textContent = `Show more of the other ${(rows.length - body.rows.length).toLocaleString("en")}`;
    more.hidden = body.rows.length === rows.length;
  };
  extend();
  more.onclick = extend;
  body.onclick = ({ target }) => {
    const name = /** @type {Element} */ (target).closest("tr")?.querySelector("button");
    if (name) change({ chosen: Number(name.value) });
  };
  body.onkeydown = (event) => moveFocus(event, buttons());
  buttons()[0]?.setAttribute("tabindex", "0");
  return { table: element("table", {}, body), more };
}

/**
 * @param {HTMLTableElement} table
 * @param {Column[]} columns
 * @param {(column: Column, index: number) => Node | string} heading
 */
function addHeadings(table, columns, heading = ({ title }) => title) {
  const cells = columns.map((column, i) =>
    element("th", { className: column.className ?? "" }, heading(column, i)),
  );
  table.createTHead().append(element("tr", {}, ...cells));
  return cells;
}

/** @returns {Column[]} */
function functionColumns() {
  /**
   * @param {string} title
   * @param {keyof Values} flavour
   */
  const columnsOf = (title, flavour) =>
    amountColumns(
      title,
      currentMeasures().map(({ functions }) => functions[flavour]),
      (func) => exceedsNoise(func, flavour),
    );
  const ratios = profile.ratios.flatMap((ratio) =>
    currentSides().map((side) => {
      const values = measureRatio(ratio, side, state);
      /** @type {Column} */
      const column = {
        title: isCompared() ? `${ratio.name} #${side + 1}` : ratio.name,
        key: (func) => values[func],
        cell: (func) => element("td", {}, values[func] ? values[func].toFixed(3) : ""),
      };
      return column;
    }),
  );
  return [
    ...columnsOf("Exclusive", "exclusive"),
    ...columnsOf("Inclusive", "inclusive"),
    ...ratios,
    NAME_COLUMN,
    OBJECT_COLUMN,
  ];
}

const currentColumns = cached(() => [currentMeasures()], functionColumns);

/**
 * Null until a heading is clicked.
 * @type {?{column: number, isReversed: boolean}}
 */
let functionOrder = null;

const fillFunctions = cached(
  () => [currentColumns(), currentMatches(), functionOrder],
  () => {
    const columns = currentColumns();
    const firstChange = columns.findIndex(({ title }) => title === "Change");
    const { column, isReversed } = functionOrder ?? {
      column: Math.max(firstChange, 0),
      isReversed: false,
    };
    const rows = sortedRows(listedFunctions(), columns[column]);
    const { table, more } = tableOf(columns, isReversed ? rows.reverse() : rows, FUNCTIONS_AT_ONCE);
    /** @param {number} index */
    const sortBy = (index) => {
      functionOrder = { column: index, isReversed: index === column && !isReversed };
      renderFunctions();
      byId("functions-view").querySelectorAll("button")[index].focus();
    };
    const headings = addHeadings(table, columns, ({ title }, i) =>
      element("button", { onclick: () => sortBy(i) }, title),
    );
    table.tBodies[0].ondblclick = () => change({ view: "source" });
    const falls = (typeof columns[column].key(TOTAL) === "number") !== isReversed;
    headings[column].setAttribute("aria-sort", falls ? "descending" : "ascending");
    const note = !rows.length
      ? "No function here."
      : isCompared()
        ? "! marks a change that exceeds sampling noise."
        : "";
    byId("functions-view").replaceChildren(table, more, element("p", { className: "faint" }, note));
  },
);

function renderFunctions() {
  fillFunctions();
  for (const button of byId("functions-view").querySelectorAll("button"))
    button
      .closest("tbody tr")
      ?.setAttribute("aria-current", String(button.value === String(state.chosen)));
}

/**
 * @param {string} title
 * @param {Float64Array[]} values By side shown, and by function.
 */
function functionList(title, values) {
  const columns = amountColumns("", values);
  const funcs = [...profile.functions.keys()].filter((func) =>
    values.some((amounts) => amounts[func] > 0),
  );
  const rows = sortedRows(funcs, columns[columns.length - 1]);
  const { table, more } = tableOf([...columns.slice(-2), NAME_COLUMN], rows, CALLS_AT_ONCE);
  table.setAttribute("aria-label", title);
  const remark = element(
    "span",
    { className: "faint" },
    isCompared() ? ` · #${state.side + 1} and the change` : "",
  );
  return rows.length ? [element("h3", {}, title, remark), table, more] : [];
}

/** @param {number} func */
function describeFunction(func) {
  const { name, object } = profile.functions[func];
  /** @param {keyof Values} flavour */
  const text = (flavour) =>
    amountsText(functionAmounts(func, flavour)) + (exceedsNoise(func, flavour) ? " !" : "");
  const calls = currentMeasures().map((measured) => measureCalls(measured, func));
  const facts = definitions([
    ["Inclusive", text("inclusive")],
    ["Exclusive", text("exclusive")],
  ]);
  return [
    element("h2", {}, name),
    element("p", { className: "faint" }, object ?? ""),
    element("dl", {}, ...facts),
    ...functionList(
      "Callers",
      calls.map(({ callers }) => callers),
    ),
    ...functionList(
      "Callees",
      calls.map(({ callees }) => callees),
    ),
  ];
}

/** Shown until a function is chosen. */
function describeHottest() {
  const isMatch = currentMatches();
  /** @param {Measure} measured */
  const listed = ({ functions }) =>
    isMatch
      ? functions.inclusive.map((amount, func) => (isMatch[func] ? amount : 0))
      : functions.exclusive.map((amount, func) => (func === TOTAL ? 0 : amount));
  const title = isMatch
    ? "Matches, inclusive"
    : isCompared()
      ? "Most changed, exclusive"
      : "Hottest functions, exclusive";
  return [
    ...functionList(title, currentMeasures().map(listed)),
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
    if (hadFocus) details.querySelector("button")?.focus();
  },
);
