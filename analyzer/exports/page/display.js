// Elements, numbers and colours. Text only ever enters the document as text nodes.

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} id */
const inputById = (id) => /** @type {HTMLInputElement} */ (byId(id));

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 */
function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** @param {[string, Node | string][]} pairs */
const definitions = (pairs) =>
  pairs.flatMap(([term, text]) => [element("dt", {}, term), element("dd", {}, text)]);

/**
 * @param {number} count
 * @param {string} noun
 */
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/**
 * Of the current metric.
 * @param {number} amount
 */
function amountText(amount) {
  if (!currentMetric().isTime) return amount.toLocaleString("en");
  return `${(amount / 1e9).toFixed(amount && Math.abs(amount) < 5e5 ? 6 : 3)} s`;
}

/**
 * @param {number} part
 * @param {number} whole
 */
const percentText = (part, whole) => `${(whole ? (100 * part) / whole : 0).toFixed(2)}%`;

/**
 * @param {number} before
 * @param {number} after
 */
const differenceText = (before, after) => (after > before ? "+" : "") + amountText(after - before);

/**
 * @param {number} before
 * @param {number} after
 */
function growthText(before, after) {
  if (!before || !after) return after ? "new" : before ? "gone" : "";
  return `${after > before ? "+" : ""}${(100 * (after / before - 1)).toFixed(1)}%`;
}

/**
 * A value with its share, or two with their difference.
 * @param {number[]} amounts By side shown.
 */
function amountsText(amounts) {
  const [first, second] = amounts;
  if (!isCompared())
    return `${amountText(first)} (${percentText(first, currentMeasures()[0].total)})`;
  const growth = growthText(first, second);
  return `${amountText(first)} → ${amountText(second)}${growth && ` (${growth})`}`;
}

/**
 * @param {number} func
 * @param {keyof Values} flavour
 */
const functionAmounts = (func, flavour) =>
  currentMeasures().map(({ functions }) => functions[flavour][func]);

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
      lightness: Number(value("box-lightness")),
      saturation: Number(value("box-saturation")),
    };
  },
);

const OBJECT_HUES = [28, 205, 140, 255, 52, 178, 355, 90];

/** The load objects, the heaviest on opening the page first. */
const rankedObjects = cached(
  () => [],
  () => {
    /** @type {Map<string, number>} */
    const weights = new Map();
    const { exclusive } = currentMeasures()[0].functions;
    profile.functions.forEach(({ object }, func) => {
      if (object !== null) weights.set(object, (weights.get(object) ?? 0) + exclusive[func]);
    });
    return [...weights].sort((a, b) => b[1] - a[1]).map(([object]) => object);
  },
);

/**
 * @param {number} rank Negative for what is no code.
 * @param {number} shade From -1 to 1.
 */
function objectColour(rank, shade = 0) {
  const hue = OBJECT_HUES[Math.max(rank, 0) % OBJECT_HUES.length] + 7 * shade;
  return `hsl(${hue} ${rank < 0 ? 0 : theme().saturation}% ${theme().lightness + 4 * shade}%)`;
}

/** By function. Neighbours differ in shade, since the golden ratio spreads their numbers. */
const functionColours = cached(
  () => [theme()],
  () => {
    const ranks = new Map(rankedObjects().map((object, rank) => [object, rank]));
    return profile.functions.map(({ object }, func) =>
      objectColour(ranks.get(object ?? "") ?? -1, 2 * ((func * 0.618) % 1) - 1),
    );
  },
);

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

/**
 * Clears it, and makes it sharp at its width.
 * @param {HTMLCanvasElement} canvas
 * @param {number} height
 */
function prepareCanvas(canvas, height) {
  canvas.style.height = `${height}px`;
  const [across, down] = [canvas.clientWidth, height].map((size) =>
    Math.round(size * devicePixelRatio),
  );
  if (canvas.width !== across || canvas.height !== down)
    Object.assign(canvas, { width: across, height: down });
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.resetTransform();
  context.clearRect(0, 0, across, down);
  context.scale(devicePixelRatio, devicePixelRatio);
  context.globalAlpha = 1;
  context.font = "12px system-ui, sans-serif";
  context.textBaseline = "middle";
  return context;
}
