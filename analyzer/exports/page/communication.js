// The heat map of collect --comm: bytes from each row's producer to each column's consumer.

/**
 * @typedef {[producer: number, consumer: number, bytes: number, isOverwrite: boolean]} Edge
 *
 * @typedef {object} Communication
 * @property {{name: string, label: string, isObject: boolean}[]} nodes
 * @property {Edge[]} edges The heaviest first.
 * @property {string[]} notes
 * @property {string} grouping
 * @property {boolean} hasStacks
 */

const HEAT_MAP_SIDE = 40;

/**
 * At most three digits, and a decimal prefix.
 * @param {number} bytes
 */
function briefBytes(bytes) {
  const rounded = bytes < 1000 ? bytes : Number(bytes.toPrecision(2));
  const power = Math.floor((rounded.toFixed(0).length - 1) / 3);
  return `${rounded / 1000 ** power}${" kMGTPE"[power].trim()}`;
}

/**
 * The nodes at one end of the edges, those with the most bytes first.
 * @param {Edge[]} edges
 * @param {0 | 1} end
 */
function rankedEnds(edges, end) {
  /** @type {Map<number, number>} */
  const weights = new Map();
  for (const edge of edges) weights.set(edge[end], (weights.get(edge[end]) ?? 0) + edge[2]);
  return [...weights].sort((a, b) => b[1] - a[1]).map(([node]) => node);
}

/**
 * A click on it keeps only its edges.
 * @param {Communication["nodes"][number]} node
 * @param {"row" | "col"} scope
 */
function heatHeading({ name, label, isObject }, scope) {
  const search = `/^${asPattern(name)}$/`;
  const onclick = () => change({ search: state.search === search ? "" : search });
  const className = isObject ? "object" : "";
  return element("th", { scope }, element("button", { title: name, className, onclick }, label));
}

/**
 * @param {Communication} communication
 * @param {Edge[]} edges Of one kind, and not empty.
 * @param {string} title
 */
function heatMap({ nodes }, edges, title) {
  const [producers, consumers] = [rankedEnds(edges, 0), rankedEnds(edges, 1)];
  const [rows, columns] = [producers, consumers].map((ends) => ends.slice(0, HEAT_MAP_SIDE));
  const amounts = new Map(edges.map(([from, to, bytes]) => [from * nodes.length + to, bytes]));
  const total = edges.reduce((sum, edge) => sum + edge[2], 0);
  let shown = 0;
  /**
   * @param {number} from
   * @param {number} to
   */
  const cell = (from, to) => {
    const bytes = amounts.get(from * nodes.length + to);
    if (!bytes) return element("td");
    shown += bytes;
    const amount = `${counted(bytes, "byte")} (${percentText(bytes, total)})`;
    const made = element(
      "td",
      { title: `${nodes[from].name} → ${nodes[to].name}: ${amount}` },
      briefBytes(bytes),
    );
    made.style.setProperty("--level", String(0.06 + 0.94 * Math.cbrt(bytes / edges[0][2])));
    return made;
  };
  const headings = columns.map((to) => heatHeading(nodes[to], "col"));
  const corner = element("th", { className: "faint" }, "producer ↓  consumer →");
  const lines = rows.map((from) =>
    element("tr", {}, heatHeading(nodes[from], "row"), ...columns.map((to) => cell(from, to))),
  );
  const extent =
    `${rows.length} of ${counted(producers.length, "producer")} and ` +
    `${columns.length} of ${counted(consumers.length, "consumer")}, ` +
    `with ${percentText(shown, total)} of ${counted(total, "byte")}`;
  return [
    element("p", {}, element("b", {}, `${title}: `), extent),
    element(
      "table",
      { className: "heat-map" },
      element("thead", {}, element("tr", {}, corner, ...headings)),
      element("tbody", {}, ...lines),
    ),
  ];
}

const renderCommunication = cached(
  () => [state.search],
  () => {
    const communication = /** @type {Communication} */ (profile.communication);
    const { nodes, edges, notes, grouping, hasStacks } = communication;
    const isMatch = nodes.map(readSearch(state.search).finds);
    const found = edges.filter(([from, to]) => isMatch[from] || isMatch[to]);
    const [passed, overwritten] = [false, true].map((kind) => found.filter((e) => e[3] === kind));
    const title = `Bytes passed, by ${grouping}, ${hasStacks ? "with" : "without"} the stack`;
    byId("communication-view").replaceChildren(
      ...notes.map((note) => element("p", { className: "caution" }, `Warning: ${note}`)),
      ...(passed.length ? heatMap(communication, passed, title) : []),
      ...(overwritten.length ? heatMap(communication, overwritten, "Write after write") : []),
      ...(found.length ? [] : [element("p", {}, "There is no such communication.")]),
    );
  },
);
