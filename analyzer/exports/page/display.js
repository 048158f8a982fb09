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

/** @param {[colour: string, meaning: string][]} keys */
const legendOf = (keys) =>
  keys.flatMap(([colour, meaning]) => {
    const swatch = element("i");
    swatch.style.background = colour;
    return [swatch, meaning];
  });

/**
 * A name that may be wrapped after each scope and before each list of arguments.
 * @param {string} name
 */
const breakable = (name) =>
  name.split(/(?<=::)|(?<=\w)(?=[<(])/).flatMap((part, i) => (i ? [element("wbr"), part] : part));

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
