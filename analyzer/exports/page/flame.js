// The flame graph, in either direction. Its canvas holds only the rows that are scrolled into view,
// and only those rows are unfolded.

const ROW_HEIGHT = 18;
const NARROWEST_BOX = 0.5;
const NARROWEST_LABEL = 12;
const LABEL_PADDING = 3;
const LEGEND_OBJECTS = 4;

/** The opacity of boxes above the zoomed one, and of those that a search passes over. */
const FADED = 0.45;

/** The rows laid out beyond those in view, so that there is always somewhere to scroll to. */
const SPARE_ROWS = 8;

/** The rows above a zoomed box that stay in view. */
const CONTEXT_ROWS = 3;

const graphName = () => (state.view === "inverted" ? "inverted" : "flame");
const currentPaths = () => (state.view === "inverted" ? pathsFromLeaves() : pathsFromRoot());
const graphCanvas = () => /** @type {HTMLCanvasElement} */ (byId("graph"));

/** The boxes of one zoom, by depth. */
class Layout {
  /**
   * @param {Paths} paths
   * @param {Path} zoomed
   * @param {number} width
   */
  constructor(paths, zoomed, width) {
    this.paths = paths;
    this.zoomed = zoomed;
    this.width = width;
    this.scale = width / (zoomed.size || 1);
    /** Where the keyboard is. */
    this.cursor = zoomed;
    /** @type {Path[][]} */
    this.rows = [];
    for (let path = /** @type {?Path} */ (zoomed); path; path = path.parent) this.rows.push([path]);
    this.rows.reverse();
  }

  /** @param {number} count */
  extendTo(count) {
    while (this.rows.length < count) {
      const row = [];
      for (const path of this.rows[this.rows.length - 1])
        for (const child of this.paths.childrenOf(path)) {
          if (child.size * this.scale < NARROWEST_BOX) break;
          row.push(child);
        }
      if (!row.length) return;
      this.rows.push(row);
    }
  }

  /** @param {Path} path */
  leftOf(path) {
    return Math.max((path.start - this.zoomed.start) * this.scale, 0);
  }

  /** @param {Path} path */
  widthOf(path) {
    return path.depth <= this.zoomed.depth ? this.width : path.size * this.scale;
  }
}

const currentLayout = cached(
  () => [currentPaths(), String(state[graphName()]), graphCanvas().clientWidth],
  () =>
    new Layout(
      currentPaths(),
      currentPaths().follow(state[graphName()]),
      graphCanvas().clientWidth,
    ),
);

/** @returns {(path: Path) => string} */
function boxColourer() {
  const [isMatch, colours, { match }] = [currentMatches(), functionColours(), theme()];
  return (path) => {
    if (isMatch?.[path.func]) return match;
    if (path.states.length) return stateColour(mainState(path), shadeOf(path.func));
    if (!isCompared()) return colours[path.func];
    const way = path.after > path.before ? "risen" : "fallen";
    return changeColour(path.before, path.after, isUntested() || exceedsNoise(path.func, way));
  };
}

/**
 * Lays out the rows that are in view from there.
 * @param {number} scrollTop
 */
function makeRoomFor(scrollTop) {
  const layout = currentLayout();
  const { clientHeight } = byId("graph-scroller");
  layout.extendTo((scrollTop + clientHeight) / ROW_HEIGHT + SPARE_ROWS);
  byId("graph-extent").style.height =
    `${Math.max(layout.rows.length * ROW_HEIGHT, clientHeight)}px`;
}

const visibleCursor = () =>
  byId("graph-scroller").matches(":focus-visible") ? currentLayout().cursor : null;

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Path[]} row
 * @param {number} top
 */
function drawRow(context, row, top) {
  const layout = currentLayout();
  const colourOf = boxColourer();
  const [cursor, isMatch] = [visibleCursor(), currentMatches()];
  const { ink, accent } = theme();
  /** @param {string} text */
  const widthOfText = (text) => context.measureText(text).width;
  for (const path of row) {
    // Whole pixels are sharper, and much faster to fill.
    const left = Math.round(layout.leftOf(path));
    const room = Math.round(layout.leftOf(path) + layout.widthOf(path)) - left;
    const width = room > 2 ? room - 1 : room;
    if (!width && path !== cursor) continue;
    context.globalAlpha = (isMatch ? !isMatch[path.func] : path.depth < layout.zoomed.depth)
      ? FADED
      : 1;
    context.fillStyle = colourOf(path);
    context.fillRect(left, top, width, ROW_HEIGHT - 1);
    if (width >= NARROWEST_LABEL) drawMixture(context, path, left, top, width);
    context.globalAlpha = 1;
    if (path.func === state.chosen && path.parent) {
      context.fillStyle = accent;
      context.fillRect(left, top + ROW_HEIGHT - 3, width, 2);
    }
    if (path === cursor) {
      context.strokeStyle = ink;
      context.lineWidth = 2;
      context.strokeRect(left + 1, top + 1, Math.max(width - 2, 0), ROW_HEIGHT - 3);
    }
    if (width < NARROWEST_LABEL) continue;
    const { label: whole } = profile.functions[path.func];
    const label = clipLabel(whole, width - 2 * LABEL_PADDING, widthOfText);
    context.fillStyle = ink;
    context.fillText(label, left + LABEL_PADDING, top + ROW_HEIGHT / 2);
  }
}

const drawGraph = cached(
  () => {
    const { clientHeight, scrollTop } = byId("graph-scroller");
    return [currentLayout(), state, visibleCursor(), theme(), clientHeight, scrollTop];
  },
  () => {
    const { clientHeight, scrollTop } = byId("graph-scroller");
    makeRoomFor(scrollTop);
    const context = prepareCanvas(graphCanvas(), clientHeight);
    const inView = currentLayout().rows.slice(
      scrollTop / ROW_HEIGHT,
      (scrollTop + clientHeight) / ROW_HEIGHT + 1,
    );
    for (const row of inView) drawRow(context, row, row[0].depth * ROW_HEIGHT - scrollTop);
  },
);

/** @param {Path} path */
const pathAmountsText = ({ before, after }) =>
  amountsText(isCompared() ? [before, after] : [after]);

/** @param {Path} path */
function announce(path) {
  byId("pointed").textContent = `${pathAmountsText(path)} ${profile.functions[path.func].label}`;
}

function renderLegend() {
  /** @type {[string, string][]} */
  const keys = isCompared()
    ? [
        [changeColour(1, 2, true), "more"],
        [changeColour(2, 1, true), "less"],
        [changeColour(1, 1, false), isUntested() ? "the same" : "within noise"],
      ]
    : stateMeasures().length
      ? stateMeasures().map((_, each) => [stateColour(each), STATE_NAMES[each]])
      : [...objectHues().keys()]
          .slice(0, LEGEND_OBJECTS)
          .map((object) => [objectColour(object), object]);
  byId("legend").replaceChildren(isCompared() ? "Width: both runs" : "", ...legendOf(keys));
}

/** Scrolls to a new zoom. */
const revealZoomed = cached(
  () => [graphName(), String(state[graphName()])],
  () => {
    const top = Math.max(currentLayout().zoomed.depth - CONTEXT_ROWS, 0) * ROW_HEIGHT;
    makeRoomFor(top);
    byId("graph-scroller").scrollTop = top;
  },
);

function renderGraph() {
  revealZoomed();
  drawGraph();
  renderLegend();
  announce(currentLayout().cursor);
}

/** @param {MouseEvent} event */
function pathAt({ offsetX, offsetY }) {
  const layout = currentLayout();
  const row = layout.rows[Math.floor((offsetY + byId("graph-scroller").scrollTop) / ROW_HEIGHT)];
  return row?.find(
    (path) =>
      offsetX >= layout.leftOf(path) && offsetX < layout.leftOf(path) + layout.widthOf(path),
  );
}

/** @param {MouseEvent} event */
function showTooltip(event) {
  const [path, tooltip] = [pathAt(event), byId("tooltip")];
  tooltip.hidden = !path;
  if (!path) return;
  const { label, object } = profile.functions[path.func];
  /** @type {[string, string][]} */
  const facts = [
    ["This box", pathAmountsText(path)],
    ...stateFacts(path),
    ["Function, inclusive", amountsText(functionAmounts(path.func, "inclusive"))],
    ["Function, exclusive", amountsText(functionAmounts(path.func, "exclusive"))],
  ];
  if (object) facts.push(["Object", object]);
  tooltip.replaceChildren(element("b", {}, label), element("dl", {}, ...definitions(facts)));
  const gap = 14;
  const fitsBelow = event.clientY + gap + tooltip.offsetHeight < innerHeight;
  tooltip.style.left = `${Math.max(Math.min(event.clientX + gap, innerWidth - tooltip.offsetWidth - gap), 0)}px`;
  tooltip.style.top = `${event.clientY + (fitsBelow ? gap : -gap - tooltip.offsetHeight)}px`;
}

/** @param {?Path} [path] */
function zoomTo(path) {
  if (path) change({ view: graphName(), [graphName()]: path.route, chosen: path.func });
}

/** @param {?Path} [path] */
function moveCursor(path) {
  if (!path) return;
  const scroller = byId("graph-scroller");
  const top = path.depth * ROW_HEIGHT;
  currentLayout().cursor = path;
  scroller.scrollTop = Math.min(
    Math.max(scroller.scrollTop, top + ROW_HEIGHT - scroller.clientHeight),
    top,
  );
  drawGraph();
  announce(path);
}

/** @param {KeyboardEvent} event */
function steerGraph(event) {
  const { cursor, rows, zoomed } = currentLayout();
  const row = rows[cursor.depth];
  /** @type {Record<string, () => void>} */
  const actions = {
    ArrowUp: () => moveCursor(cursor.parent),
    ArrowDown: () => moveCursor(rows[cursor.depth + 1]?.find(({ parent }) => parent === cursor)),
    ArrowLeft: () => moveCursor(row[row.indexOf(cursor) - 1]),
    ArrowRight: () => moveCursor(row[row.indexOf(cursor) + 1]),
    Enter: () => zoomTo(cursor),
    Backspace: () => zoomTo(zoomed.parent),
  };
  if (!actions[event.key] || hasModifier(event)) return;
  event.preventDefault();
  actions[event.key]();
}

function setUpGraph() {
  const [canvas, scroller] = [graphCanvas(), byId("graph-scroller")];
  canvas.onclick = (event) => zoomTo(pathAt(event));
  canvas.onmousemove = showTooltip;
  canvas.onmouseleave = () => (byId("tooltip").hidden = true);
  scroller.onkeydown = steerGraph;
  scroller.onscroll =
    scroller.onfocus =
    scroller.onblur =
      () => byId("graph-view").hidden || drawGraph();
}
