// Tables of values: their columns, their order, and moving in them.

/**
 * @typedef {object} Column
 * @property {string} title
 * @property {string} [className] Of all its cells. A narrow view leaves out "minor" columns.
 * @property {(row: number) => HTMLTableCellElement} cell
 * @property {(row: number) => number | string} key To sort by.
 */

/**
 * A change within noise is faint. One in a selection is not tested, and so shows only its direction.
 * @param {number} before
 * @param {number} after
 * @param {boolean} isSignificant
 */
function changeClass(before, after, isSignificant) {
  const way = after > before ? "worse" : "better";
  return isSignificant ? `${way} marked` : isUntested() && after !== before ? way : "faint";
}

const noiseNote = () => (currentMarks() ? "! marks a change that exceeds sampling noise." : "");

/**
 * A value and its share, or two values and their difference.
 * @param {string} title
 * @param {Float64Array[]} values By side shown.
 * @param {(row: number) => boolean} isSignificant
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
    const isMarked = isSignificant(row);
    const className = changeClass(first[row], second[row], isMarked);
    return isMarked
      ? element("td", { className, title: `${growth}, which exceeds noise` }, `! ${text}`)
      : element("td", { className, title: growth }, text);
  };
  if (!second)
    return [plain(title, first), { title: "%", key: (row) => first[row], cell: shareCell }];
  return [
    { ...plain(`${title} #1`, first), className: "minor" },
    plain(`${title} #${state.side + 1}`, second),
    { title: "Change", key: (row) => Math.abs(second[row] - first[row]), cell: changeCell },
  ];
}

/**
 * As in -functions, namesakes in different load objects are followed by those.
 * @param {number[]} funcs
 * @returns {Column}
 */
function nameColumn(funcs) {
  /** @type {Map<string, number>} */
  const uses = new Map();
  for (const { label } of funcs.map((func) => profile.functions[func]))
    uses.set(label, (uses.get(label) ?? 0) + 1);
  /** @param {number} func */
  const cell = (func) => {
    const { name, label, object } = profile.functions[func];
    const properties = { title: name, value: String(func), tabIndex: -1 };
    const button = element("button", properties, ...breakable(label));
    if (uses.get(label) !== 1) button.dataset.object = object ?? "";
    return element("td", {}, button);
  };
  return { title: "Function", className: "name", key: (func) => profile.functions[func].label, cell };
}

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
 * A table, a button that shows more of it, and a function that shows it as far as some row.
 * @param {Column[]} columns
 * @param {number[]} rows
 * @param {number} atOnce
 */
function tableOf(columns, rows, atOnce) {
  const body = element("tbody");
  const more = element("button", { className: "more" });
  const buttons = () => [...body.querySelectorAll("button")];
  /** @param {number} row */
  const cellsOf = (row) =>
    columns.map(({ cell, className }) => {
      const made = cell(row);
      if (className) made.classList.add(...className.split(" "));
      return made;
    });
  /** @param {number} count */
  const extendTo = (count) => {
    for (const row of rows.slice(body.rows.length, count))
      body.append(element("tr", {}, ...cellsOf(row)));
    more.textContent = `Show more of the other ${(rows.length - body.rows.length).toLocaleString("en")}`;
    more.hidden = body.rows.length === rows.length;
  };
  /**
   * @param {number} row
   * @returns {?HTMLTableRowElement}
   */
  const reveal = (row) => {
    const index = rows.indexOf(row);
    if (index >= body.rows.length) extendTo(index + atOnce);
    return body.rows.item(index);
  };
  extendTo(atOnce);
  more.onclick = () => extendTo(2 * body.rows.length + atOnce);
  body.onclick = ({ target }) => {
    const name = /** @type {Element} */ (target).closest("tr")?.querySelector("button");
    if (name) change({ chosen: Number(name.value) });
  };
  body.onkeydown = (event) => moveFocus(event, buttons());
  buttons()[0]?.setAttribute("tabindex", "0");
  return { table: element("table", {}, body), more, reveal };
}

/**
 * @param {HTMLTableRowElement} row
 * @param {ScrollLogicalPosition} block
 */
const scrollToRow = (row, block) => row.scrollIntoView({ block, inline: "start" });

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
