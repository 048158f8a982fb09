// The table of functions.

const FUNCTIONS_AT_ONCE = 100;

/** @type {Column} */
const OBJECT_COLUMN = {
  title: "Object",
  className: "text minor",
  key: (func) => profile.functions[func].object ?? "",
  cell: (func) => element("td", { className: "faint" }, profile.functions[func].object ?? ""),
};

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
    nameColumn([...profile.functions.keys()]),
    OBJECT_COLUMN,
  ];
}

const currentColumns = cached(() => [currentMeasures()], functionColumns);

const functionTable = cached(
  () => [currentColumns(), currentMatches(), state.sort, state.reverse],
  () => {
    const columns = currentColumns();
    const firstChange = columns.findIndex(({ title }) => title === "Change");
    const column = columns[state.sort - 1] ? state.sort - 1 : Math.max(firstChange, 0);
    const isReversed = Boolean(state.reverse);
    const rows = sortedRows(listedFunctions(), columns[column]);
    if (isReversed) rows.reverse();
    const { table, more, reveal } = tableOf(columns, rows, FUNCTIONS_AT_ONCE);
    /** @param {number} index */
    const sortBy = (index) => {
      change({ sort: index + 1, reverse: Number(index === column && !isReversed) });
      byId("functions-view").querySelectorAll("button")[index].focus();
      byId("functions-view").scrollTop = 0;
    };
    const headings = addHeadings(table, columns, ({ title }, i) =>
      element("button", { onclick: () => sortBy(i) }, title),
    );
    table.tBodies[0].ondblclick = () => change({ view: "source" });
    const falls = (typeof columns[column].key(TOTAL) === "number") !== isReversed;
    headings[column].setAttribute("aria-sort", falls ? "descending" : "ascending");
    const note = rows.length ? noiseNote() : "No function here.";
    byId("functions-view").replaceChildren(table, more, element("p", { className: "faint" }, note));
    return { table, reveal };
  },
);

const renderFunctions = cached(
  () => [functionTable(), state.chosen, visits],
  () => {
    const { table, reveal } = functionTable();
    table.querySelector("[aria-current]")?.removeAttribute("aria-current");
    const row = state.chosen === TOTAL ? null : reveal(state.chosen);
    row?.setAttribute("aria-current", "true");
    if (row) scrollToRow(row, "nearest");
  },
);
