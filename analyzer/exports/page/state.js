// What the user has chosen, and what follows from it. The choices are also in the page's address,
// so that Back undoes them and a link shares them.

const VIEWS = ["flame", "inverted", "functions", "source"];

function initialState() {
  return {
    view: profile.communication ? "communication" : VIEWS[0],
    metric: Math.max(
      profile.metrics.findIndex((metric) => metric.isDefault),
      0,
    ),
    side: profile.sides.length - 1,
    search: "",
    chosen: TOTAL,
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
  return {
    view: VIEWS.find((view) => view === given.get("view")) ?? initial.view,
    metric: numbers("metric", profile.metrics.length)[0] ?? initial.metric,
    side: numbers("side", profile.sides.length)[0] || initial.side,
    search: given.get("search") ?? "",
    chosen: numbers("chosen", profile.functions.length)[0] ?? TOTAL,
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

/**
 * @param {Partial<State>} changes
 * @param {boolean} isStep Whether Back is to undo it by itself.
 */
function change(changes, isStep = true) {
  const old = addressOfState();
  state = { ...state, ...changes };
  render();
  if (addressOfState() !== old)
    history[isStep ? "pushState" : "replaceState"](null, "", addressOfState());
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
  () => [state.metric, state.side, String(state.span), String(state.lanes)],
  () => currentSides().map((side) => measure(currentMetric().columns, side, state)),
);

const [pathsFromRoot, pathsFromLeaves] = [false, true].map((isFromLeaves) =>
  cached(
    () => [currentMeasures()],
    () => new Paths(currentMeasures(), isFromLeaves),
  ),
);

/**
 * @param {string} search
 * @returns {(name: string) => boolean}
 */
function matcherOf(search) {
  const pattern = search.match(/^\/(.+)\/$/)?.[1];
  try {
    const expression = pattern && new RegExp(pattern);
    if (expression) return (name) => expression.test(name);
  } catch {
    // What is no regular expression is plain text.
  }
  const lower = search.toLowerCase();
  return (name) => name.toLowerCase().includes(lower);
}

/** For each function, whether the search finds it; null without a search. */
const currentMatches = cached(
  () => [state.search],
  () => {
    const matches = matcherOf(state.search);
    return state.search
      ? profile.functions.map(({ name }, func) => func !== TOTAL && matches(name))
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

/** As in html_facts.h. */
const NOISE_MARKS = { exclusive: 1, inclusive: 2, risen: 4, fallen: 8 };

/**
 * The analyzer's verdict, which is on all samples and so says nothing about a selection.
 * @param {number} func
 * @param {keyof NOISE_MARKS} way
 */
function exceedsNoise(func, way) {
  const marks = isFiltered() ? 0 : currentMetric().marks[state.side - 1]?.[func];
  return Boolean(marks & NOISE_MARKS[way]);
}
