// The colours of the canvases: by load object, by a thread's state, or in a comparison by change.

const darkMode = matchMedia("(prefers-color-scheme: dark)");

/** The style sheet's colours, for the canvases. */
const theme = cached(
  () => [darkMode.matches],
  () => {
    const style = getComputedStyle(document.documentElement);
    /** @param {string} name */
    const value = (name) => style.getPropertyValue(`--${name}`).trim();
    return {
      ink: value("ink"),
      faint: value("faint"),
      rule: value("rule"),
      accent: value("accent"),
      activity: value("activity"),
      match: value("match"),
      states: ["running", "queued", "blocked", "idle"].map(value),
      lightness: Number(value("box-lightness")),
      saturation: Number(value("box-saturation")),
    };
  },
);

const OBJECT_HUES = [28, 205, 140, 255, 52, 178, 355, 90];

/**
 * The load objects that have any weight, the one with the most exclusive weight first.
 * @param {Measure} measured
 */
function rankedObjects({ functions: { exclusive, inclusive } }) {
  /** @type {Map<string, number>} */
  const weights = new Map();
  profile.functions.forEach(({ object }, func) => {
    if (object !== null && inclusive[func] > 0)
      weights.set(object, (weights.get(object) ?? 0) + exclusive[func]);
  });
  return [...weights].sort((a, b) => b[1] - a[1]).map(([object]) => object);
}

/** Of all samples, so that they do not depend on the address with which the page was opened. */
const usualRanks = cached(
  () => [],
  () => {
    const all = initialState();
    const ranked = rankedObjects(measure(profile.metrics[all.metric].columns, 0, all));
    return new Map(ranked.map((object, rank) => [object, rank]));
  },
);

/**
 * The hue of each load object in the selection, the heaviest first. An object keeps its usual hue,
 * unless a heavier one has that and another is free.
 */
const objectHues = cached(
  () => [currentMeasures()],
  () => {
    const free = new Set(OBJECT_HUES);
    return new Map(
      rankedObjects(currentMeasures()[0]).map((object, rank) => {
        const usual = OBJECT_HUES[(usualRanks().get(object) ?? rank) % OBJECT_HUES.length];
        const hue = free.has(usual) ? usual : ([...free].pop() ?? usual);
        free.delete(hue);
        return [object, hue];
      }),
    );
  },
);

/**
 * @param {?string} object Null for what is no code.
 * @param {number} shade From -1 to 1.
 */
function objectColour(object, shade = 0) {
  const hue = objectHues().get(object ?? "");
  const saturation = hue === undefined ? 0 : theme().saturation;
  return `hsl(${(hue ?? 0) + 7 * shade} ${saturation}% ${theme().lightness + 4 * shade}%)`;
}

/**
 * Neighbours differ in shade, since the golden ratio spreads their numbers.
 * @param {number} func
 */
const shadeOf = (func) => 2 * ((func * 0.618) % 1) - 1;

/** By function. */
const functionColours = cached(
  () => [theme(), objectHues()],
  () => profile.functions.map(({ object }, func) => objectColour(object, shadeOf(func))),
);

/** Those of theme().states, which are too strong to write on. Idle has none. */
const STATE_HUES = [38, 325, 205];

/**
 * For a box.
 * @param {number} threadState
 * @param {number} shade From -1 to 1.
 */
function stateColour(threadState, shade = 0) {
  const saturation = threadState === IDLE ? 0 : theme().saturation;
  return `hsl(${STATE_HUES[threadState] ?? 0} ${saturation}% ${theme().lightness + 3 * shade}%)`;
}

/**
 * Red for more and blue for less.
 * @param {number} before
 * @param {number} after
 * @param {boolean} isStrong
 */
function changeColour(before, after, isStrong) {
  const size = Math.sqrt(Math.abs(after - before) / Math.max(before, after, 1));
  const saturation = Math.round(
    (isStrong ? Math.min(0.2 + 1.8 * size, 1.4) : 0.3 * size) * theme().saturation,
  );
  return `hsl(${after > before ? 5 : 215} ${saturation}% ${theme().lightness + (isStrong ? 0 : 3)}%)`;
}
