// What the user has chosen, and what follows from it. The choices are also in the page's address,
// so that Back undoes them and a link shares them.

/** By the keys that choose them. */
const VIEWS = ["summary", "flame", "inverted", "functions", "source", "disassembly"];

/** @param {string} name */
const metricNamed = (name) => profile.metrics.findIndex((metric) => metric.name === name);

/** The one that the analyzer sorted by, and that the summary is of. */
const sortMetric = () =>
  Math.max(
    profile.metrics.findIndex((metric) => metric.isDefault),
    0,
  );

/** CPU time does not explain a program that mostly waits. */
const opensOnWall = () =>
  !profile.isMetricChosen &&
  !isCompared() &&
  profile.sideHasWall[0] &&
  profile.summary.findings.some(({ kind }) => kind === "blocked");

function initialState() {
  return {
    view: profile.communication ? "communication" : isCompared() ? "flame" : "summary",
    metric: opensOnWall() ? metricNamed("wall") : sortMetric(),
    /** 1 if wall includes the idle waits. */
    idle: 0,
    side: profile.sides.length - 1,
    search: "",
    chosen: TOTAL,
    /** The file and the line that Source marks; empty for the chosen function's hottest. */
    line: /** @type {number[]} */ ([]),
    /** The column that Functions is sorted by, from 1, or 0 for the usual one. */
    sort: 0,
    reverse: 0,
    span: /** @type {number[]} */ ([]),
    lanes: /** @type {number[]} */ ([]),
    /** The route to the zoomed box, in each of the two graphs. */
    flame: /** @type {number[]} */ ([]),
    inverted: /** @type {number[]} */ ([]),
  };
}

/** @typedef {ReturnType<typeof initialState>} State */

/** @type {State} */
let state;

/**
 * Whatever does not fit this profile is ignored.
 * @param {string} fragment
 * @returns {State}
 */
function stateFromAddress(fragment) {
  const given = new URLSearchParams(fragment.slice(1));
  const initial = initialState();
  /**
   * @param {string} key
   * @param {number} limit
   */
  const numbers = (key, limit) =>
    (given.get(key)?.match(/\d+/g) ?? []).map(Number).filter((each) => each < limit);
  const [from, until] = numbers("span", profile.binCount + 1);
  const [file, line] = numbers("line", Infinity);
  return {
    view: VIEWS.find((view) => view === given.get("view")) ?? initial.view,
    metric: numbers("metric", profile.metrics.length)[0] ?? initial.metric,
    idle: numbers("idle", 2)[0] ?? 0,
    side: numbers("side", profile.sides.length)[0] || initial.side,
    search: given.get("search") ?? "",
    chosen: numbers("chosen", profile.functions.length)[0] ?? TOTAL,
    line: file < profile.files.length && line ? [file, line] : [],
    sort: numbers("sort", Infinity)[0] ?? 0,
    reverse: numbers("reverse", 2)[0] ?? 0,
    span: from < until ? [from, until] : [],
    lanes: numbers("lanes", profile.lanes.length),
    flame: numbers("flame", profile.functions.length),
    inverted: numbers("inverted", profile.functions.length),
  };
}

function addressOfState() {
  const initial = new Map(Object.entries(initialState()));
  const changed = Object.entries(state).filter(
    ([key, value]) => String(value) !== String(initial.get(key)),
  );
  return "#" + new URLSearchParams(changed.map(([key, value]) => [key, [value].flat().join("-")]));
}

/** Whether the newest step of the history was made by typing a search. */
let isTyping = false;

/**
 * @param {Partial<State>} changes
 * @param {boolean} isTyped Back undoes a run of typed changes at once, and any other by itself.
 */
function change(changes, isTyped = false) {
  const old = addressOfState();
  state = { ...state, line: "chosen" in changes ? [] : state.line, ...changes };
  render();
  if (addressOfState() === old) return;
  history[isTyped && isTyping ? "replaceState" : "pushState"](null, "", addressOfState());
  isTyping = isTyped;
}

function followAddress() {
  state = stateFromAddress(location.hash);
  isTyping = false;
  render();
}

/**
 * A function that computes again only when its inputs have changed.
 * @template T
 * @param {() => unknown[]} inputs
 * @param {() => T} compute
 * @returns {() => T}
 */
function cached(inputs, compute) {
  /** @type {?{inputs: unknown[], value: T}} */
  let last = null;
  return () => {
    const now = inputs();
    if (!last || last.inputs.some((input, i) => input !== now[i]))
      last = { inputs: now, value: compute() };
    return last.value;
  };
}

const isCompared = () => profile.sides.length > 1;
const isFiltered = () => state.span.length > 0 || state.lanes.length > 0;
const currentMetric = () => profile.metrics[state.metric];
const currentSides = () => (isCompared() ? [0, state.side] : [0]);

const currentMeasures = cached(
  () => [state.metric, state.idle, state.side, String(state.span), String(state.lanes)],
  () => currentSides().map((side) => measure(currentMetric().columns, side, state)),
);

const [pathsFromRoot, pathsFromLeaves] = [false, true].map((isFromLeaves) =>
  cached(
    () => [currentMeasures()],
    () => new Paths(currentMeasures(), stateMeasures(), isFromLeaves),
  ),
);

/** For each function, whether the search finds it; null without a search. */
const currentMatches = cached(
  () => [state.search],
  () => {
    const { finds } = readSearch(state.search);
    return state.search
      ? profile.functions.map((named, func) => func !== TOTAL && finds(named))
      : null;
  },
);

/** The functions that have any weight and that the search finds. */
function listedFunctions() {
  const [measures, isMatch] = [currentMeasures(), currentMatches()];
  return [...profile.functions.keys()].filter(
    (func) =>
      (!isMatch || isMatch[func]) &&
      measures.some(({ functions }) => functions.inclusive[func] > 0),
  );
}

/** As in html_marks.h. */
const NOISE_MARKS = { exclusive: 1, inclusive: 2, risen: 4, fallen: 8 };

/** The analyzer's verdicts are on all samples, and so say nothing about a part of them. */
const isUntested = () => isFiltered() || hidesIdle();

const currentMarks = () => (isUntested() ? null : currentMetric().marks[state.side - 1]);

/**
 * @param {number} func
 * @param {keyof NOISE_MARKS} way
 */
const exceedsNoise = (func, way) =>
  Boolean((currentMarks()?.functions[func] ?? 0) & NOISE_MARKS[way]);
