// The chosen function's machine code, with values beside each instruction.

/** As in html_code.c. */
const INSTRUCTION_FLAGS = { isTarget: 1, followsGap: 2 };

/** The host's instructions that are shown on either side of an inlined function's. */
const HOST_CONTEXT = 2;

/** The number of each symbol's first instruction, and then the count of all. */
const firstInstructions = cached(
  () => [],
  () => {
    let count = 0;
    return [0, ...profile.code.map(({ instructions }) => (count += instructions.length))];
  },
);

/** By side shown. */
const instructionValues = cached(
  () => [currentMeasures()],
  () => {
    const groups = Int32Array.from(profile.placeInstruction); // in which NONE is negative
    const count = firstInstructions()[profile.code.length];
    return currentMeasures().map(({ nodes }) => measureGroups(nodes, groups, count));
  },
);

/**
 * A row that stands between instructions.
 * @param {number} columns The last two of which hold the address and the instruction.
 * @param {(Node | string)[]} words
 */
const remarkRow = (columns, ...words) =>
  element(
    "tr",
    { className: "remark" },
    element("td", { colSpan: columns - 2 }),
    element("td", { colSpan: 2, className: "code" }, ...words),
  );

/**
 * Puts each source line before its instructions, and marks what is left out.
 * @param {HTMLTableRowElement[]} made
 * @param {Instruction[]} instructions
 * @param {number[]} rows Which of those each row shows.
 */
function addRemarks(made, instructions, rows) {
  rows.forEach((row, i) => {
    const [, , flags, file, line] = instructions[row];
    const [, , , lastFile, lastLine] = instructions[rows[i - 1]] ?? [];
    const columns = made[i].cells.length;
    const followsGap = flags & INSTRUCTION_FLAGS.followsGap || row > (rows[i - 1] ?? -1) + 1;
    if (followsGap) made[i].before(remarkRow(columns, "⋯"));
    if (file === NONE || (!followsGap && file === lastFile && line === lastLine)) return;
    const { path, lines } = profile.files[file];
    const place = element("span", { title: path }, `${path.split("/").pop()}:${line}`);
    made[i].before(remarkRow(columns, place, `  ${lines[line]?.trim() ?? ""}`));
  });
}

/**
 * Nothing if the symbol has none of the function's code.
 * @param {number} func
 * @param {number} symbol
 * @returns {{weight: number, parts: HTMLElement[]}[]}
 */
function machineListing(func, symbol) {
  const { label, object, length, owners, scopes, instructions } = profile.code[symbol];
  const isWhole = owners.includes(func);
  const isInScope = scopes.map((guests) => isWhole || guests.includes(func));
  if (!isInScope.includes(true)) return [];
  const isOwn = instructions.map(([, , , , , scope]) => isInScope[scope]);
  const rows = [...instructions.keys()].filter((row) =>
    isOwn.slice(Math.max(row - HOST_CONTEXT, 0), row + HOST_CONTEXT + 1).includes(true),
  );
  const first = firstInstructions()[symbol];
  /** @param {keyof Values} flavour */
  const valuesOf = (flavour) =>
    instructionValues().map((values) =>
      values[flavour].subarray(first, first + isOwn.length).map((x, row) => (isOwn[row] ? x : 0)),
    );
  /**
   * Two builds have no instruction in common, so a comparison shows the sides and no change.
   * @param {string} title
   * @param {keyof Values} flavour
   */
  const columnsOf = (title, flavour) =>
    amountColumns(title, valuesOf(flavour), () => false)
      .slice(0, 2)
      .map((column) => ({ ...column, className: "" }));
  /** @type {Column[]} */
  const columns = [
    ...columnsOf("Exclusive", "exclusive"),
    ...columnsOf("Inclusive", "inclusive"),
    {
      title: "Address",
      key: (row) => row,
      cell: (row) => {
        const [address, , flags] = instructions[row];
        const className = `address ${flags & INSTRUCTION_FLAGS.isTarget ? "target" : ""}`;
        return element("td", { className }, address);
      },
    },
    {
      title: "Instruction",
      className: "text",
      key: (row) => row,
      cell: (row) => element("td", { className: `code ${isOwn[row] ? "" : "faint"}` }, instructions[row][1]),
    },
  ];
  const { table } = tableOf(columns, rows, rows.length);
  const made = [...table.tBodies[0].rows];
  const inclusive = valuesOf("inclusive");
  const weights = rows.map((row) => inclusive.reduce((sum, values) => sum + values[row], 0));
  made[indexOfLargest(weights)].setAttribute("aria-current", "true");
  addRemarks(made, instructions, rows);
  addHeadings(table, columns);
  const extent = !isWhole
    ? "; the faint instructions are its host's"
    : instructions.length < length
      ? "; only what is near the samples"
      : "";
  const heading = element(
    "h2",
    { title: label },
    isWhole ? label : `${profile.functions[func].label}, inlined in ${label}`,
    element("span", { className: "faint" }, ` in ${object}${extent}`),
  );
  const cautions = [...new Set(rows.map((row) => profile.files[instructions[row][3]]))]
    .filter((file) => file?.caution && Object.keys(file.lines).length)
    .map(({ path, caution }) => element("p", { className: "caution" }, `${path}: ${caution}`));
  return [{ weight: weights.reduce((a, b) => a + b), parts: [heading, ...cautions, table] }];
}

const renderDisassembly = cached(
  () => [currentMeasures(), state.chosen, visits],
  () => {
    const func = listedFunction();
    const listings = profile.code
      .flatMap((_, symbol) => machineListing(func, symbol))
      .sort((a, b) => b.weight - a.weight);
    const { label, object } = profile.functions[func];
    const note = listings.length
      ? "> marks a branch target."
      : func === TOTAL
        ? "Nothing here was sampled in machine code."
        : object === null
          ? `${label} is no machine code.`
          : `The page lacks the machine code of ${label}. It has only that of the heaviest ` +
            "functions whose files were at hand, and none after -sources off; try analyzer -disasm.";
    const parts = listings.flatMap((listing) => listing.parts);
    showListings("disassembly-view", [...parts, element("p", { className: "faint" }, note)]);
  },
);
