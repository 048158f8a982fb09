// Each thread's activity over time, and the filter by time and thread.

const AXIS_HEIGHT = 16;
const SHORTEST_DRAG = 3;
const NARROWEST_BAR = 3;
const FEWEST_SAMPLES_PER_BAR = 8;
const TICK_SPACING = 80;

const laneHeight = () => (profile.lanes.length > 3 ? 17 : 28);

/** @param {number} bin */
const secondsAt = (bin) => Number((bin * profile.binSeconds).toFixed(3));

/** The parts of tallies that fall in one bar: each one's node, weight and place among all bars. */
const barsOfTallies = cached(
  () => [state.metric, state.side, binsPerBar()],
  () => {
    const { tallyNode, tallyLane, tallyBin, tallyLength } = profile;
    const { columns } = currentMetric();
    const [bins, sides] = [binsPerBar(), currentSides()];
    const barsPerLane = Math.ceil(profile.binCount / bins);
    const [nodes, weights, places] = /** @type {number[][]} */ ([[], [], []]);
    for (let i = 0; i < tallyLane.length; i++) {
      const end = tallyLane[i] === NONE ? 0 : tallyBin[i] + tallyLength[i];
      for (let bar = Math.floor(tallyBin[i] / bins); bar * bins < end; bar++) {
        let weight = 0;
        for (const side of sides)
          weight += tallyWeight(i, columns, side, bar * bins, (bar + 1) * bins);
        if (!weight) break;
        nodes.push(tallyNode[i]);
        weights.push(weight);
        places.push(tallyLane[i] * barsPerLane + bar);
      }
    }
    return { nodes, weights, places, barsPerLane };
  },
);

/**
 * For each bar of each lane, the weight of the stacks that have `func`.
 * @param {number} func
 */
function laneBars(func) {
  const { nodeEnd } = profile;
  const { nodes, weights, places, barsPerLane } = barsOfTallies();
  const bars = new Float64Array(profile.lanes.length * barsPerLane);
  let i = 0;
  for (let node = nextNodeOf(func, 0); node >= 0; node = nextNodeOf(func, nodeEnd[node]))
    for (const end = nodeEnd[node]; i < nodes.length && nodes[i] < end; i++)
      if (nodes[i] >= node) bars[places[i]] += weights[i];
  return profile.lanes.map((_, lane) =>
    bars.subarray(lane * barsPerLane, (lane + 1) * barsPerLane),
  );
}

/** Bars with a sample or two would show the sampling's beat, not the program's. */
const binsForEnoughSamples = cached(
  () => [],
  () => {
    const { tallyLane, tallyBin, tallySamples, binCount } = profile;
    const isBusy = new Uint8Array(profile.lanes.length * binCount);
    let samples = 0;
    for (let i = 0; i < tallyLane.length; i++) {
      if (profile.tallyState[i] !== RUNNING) continue;
      if (tallyLane[i] !== NONE) isBusy[tallyLane[i] * binCount + tallyBin[i]] = 1;
      samples += tallySamples[i];
    }
    return (FEWEST_SAMPLES_PER_BAR * isBusy.reduce((a, b) => a + b, 0)) / Math.max(samples, 1);
  },
);

const timelineWidth = () => Math.max(byId("lane-charts").clientWidth, 1);

const binsPerBar = () =>
  Math.ceil(Math.max((NARROWEST_BAR * profile.binCount) / timelineWidth(), binsForEnoughSamples()));

const allBars = cached(
  () => [barsOfTallies()],
  () => laneBars(TOTAL),
);

/**
 * The axis has a canvas of its own, which stays in place when the lanes scroll.
 * @param {CanvasRenderingContext2D} lanes
 * @param {number} width
 * @param {number} height
 */
function drawAxis(lanes, width, height) {
  const axis = prepareCanvas(/** @type {HTMLCanvasElement} */ (byId("axis")), AXIS_HEIGHT);
  const seconds = profile.binCount * profile.binSeconds;
  const least = (seconds * TICK_SPACING) / width;
  const decade = 10 ** Math.floor(Math.log10(least));
  const step = decade * ([1, 2, 5].find((factor) => factor * decade >= least) ?? 10);
  for (let tick = 0; tick * step < seconds; tick++) {
    const x = Math.round((width * tick * step) / seconds);
    axis.fillStyle = lanes.fillStyle = theme().rule;
    axis.fillRect(x, 0, 1, AXIS_HEIGHT);
    lanes.fillRect(x, 0, 1, height);
    axis.fillStyle = theme().faint;
    axis.fillText(`${Number((tick * step).toPrecision(6))} s`, x + 4, AXIS_HEIGHT / 2);
  }
}

/** @param {number} lane */
const laneOpacity = (lane) => (!state.lanes.length || state.lanes.includes(lane) ? 1 : 0.3);

/**
 * Of each bar, and of the one after the last.
 * @param {number} width
 */
function barEdges(width) {
  const barWidth = (width * binsPerBar()) / profile.binCount;
  const length = Math.ceil(profile.binCount / binsPerBar()) + 1;
  return Array.from({ length }, (_, bar) => Math.round(bar * barWidth));
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {number[]} edges
 */
function drawActivity(context, edges) {
  const highest = allBars().reduce((most, bars) => Math.max(most, ...bars), 1);
  /**
   * @param {Float64Array[]} lanes
   * @param {string} colour
   */
  const drawBars = (lanes, colour) =>
    lanes.forEach((bars, lane) => {
      context.fillStyle = colour;
      context.globalAlpha = laneOpacity(lane);
      bars.forEach((amount, bar) => {
        if (!amount) return;
        const tall = Math.max(((laneHeight() - 2) * amount) / highest, 1);
        const top = (lane + 1) * laneHeight() - 1 - tall;
        context.fillRect(edges[bar], top, edges[bar + 1] - edges[bar], tall);
      });
    });
  drawBars(allBars(), theme().activity);
  if (state.chosen !== TOTAL) drawBars(laneBars(state.chosen), theme().accent);
}

const drawTimeline = cached(
  () => [state.metric, state.side, state.chosen, String(state.lanes), timelineWidth(), theme()],
  () => {
    const [width, height] = [timelineWidth(), profile.lanes.length * laneHeight()];
    const context = prepareCanvas(/** @type {HTMLCanvasElement} */ (byId("activity")), height);
    drawAxis(context, width, height);
    (showsStates() ? drawStates : drawActivity)(context, barEdges(width));
    byId("states").hidden = !showsStates();
    byId("states").replaceChildren(
      ...legendOf(STATE_NAMES.map((name, each) => [theme().states[each], name])),
    );
  },
);

/** @param {number[]} span */
function showSpan(span) {
  const [from = 0, until = profile.binCount] = span;
  byId("span").hidden = !span.length;
  byId("span").style.left = `${(100 * from) / profile.binCount}%`;
  byId("span").style.width = `${(100 * (until - from)) / profile.binCount}%`;
  inputById("from").value = String(secondsAt(from));
  inputById("until").value = String(secondsAt(until));
}

/**
 * The whole bins between two times, in either order; empty for all.
 * @param {number[]} ends In bins.
 */
function spanBetween(...ends) {
  const from = Math.min(Math.max(Math.round(Math.min(...ends)), 0), profile.binCount - 1);
  const until = Math.min(Math.max(Math.round(Math.max(...ends)), from + 1), profile.binCount);
  return until - from < profile.binCount ? [from, until] : [];
}

function renderTimeline() {
  byId("timeline").hidden = !profile.lanes.length; // as in a merged experiment
  if (!byId("timeline").offsetHeight) return;
  drawTimeline();
  showSpan(state.span);
  [...byId("lane-names").children].forEach((button, lane) =>
    button.setAttribute("aria-pressed", String(state.lanes.includes(lane))),
  );
  inputById("everything").disabled = !isFiltered();
  const totals = currentMeasures().map(({ total }) => amountText(total));
  const untimed = isOfWall() ? "what has no time" : "<Unsampled>";
  byId("selected").textContent =
    `${currentMetric().name}${hidesIdle() ? " without idle" : ""}: ${totals.join(" → ")}` +
    (isFiltered() ? ` in the selection, without ${untimed}` : "") +
    (isCompared() && isUntested() ? "; not tested for noise" : "");
  const chosen = `${showsStates() ? "Strong" : "Blue"}: under the chosen function`;
  byId("resolution").textContent =
    (state.chosen === TOTAL ? "Drag to filter" : chosen) +
    ` · steps of ${(profile.binSeconds * 1000).toLocaleString("en")} ms`;
}

/** @param {PointerEvent} press */
function dragSpan(press) {
  if (press.button !== 0) return;
  const charts = byId("lane-charts");
  const { left, width } = charts.getBoundingClientRect();
  /** @param {PointerEvent} event */
  const spanTo = (event) =>
    Math.abs(event.clientX - press.clientX) < SHORTEST_DRAG
      ? []
      : spanBetween(
          ...[press, event].map(({ clientX }) => ((clientX - left) / width) * profile.binCount),
        );
  charts.setPointerCapture(press.pointerId);
  charts.onpointermove = (event) => showSpan(spanTo(event));
  charts.onpointerup = charts.onpointercancel = (event) => {
    charts.onpointermove = charts.onpointerup = charts.onpointercancel = null;
    change(event.type === "pointerup" ? { span: spanTo(event) } : {});
  };
}

/**
 * The end that was typed stays; if it has passed the other, that one gives way.
 * @param {boolean} isFrom
 */
function typeSpan(isFrom) {
  const from = inputById("from").valueAsNumber / profile.binSeconds || 0;
  const typed = inputById("until").valueAsNumber / profile.binSeconds;
  const until = Number.isNaN(typed) ? Infinity : typed;
  const hasPassed = from >= until;
  change({
    span: spanBetween(hasPassed && !isFrom ? 0 : from, hasPassed && isFrom ? Infinity : until),
  });
}

/** @param {number} lane */
function toggleLane(lane) {
  const others = state.lanes.filter((each) => each !== lane);
  change({ lanes: state.lanes.includes(lane) ? others : [...others, lane] });
}

function setUpTimeline() {
  const buttons = profile.lanes.map(({ name, detail }, lane) =>
    element(
      "button",
      { title: `Select ${detail}`, tabIndex: lane ? -1 : 0, onclick: () => toggleLane(lane) },
      name,
    ),
  );
  byId("lane-names").style.paddingTop = `${AXIS_HEIGHT}px`;
  byId("lane-names").style.setProperty("--lane-height", `${laneHeight()}px`);
  byId("lane-names").append(...buttons);
  byId("lane-names").onkeydown = (event) => moveFocus(event, buttons);
  byId("lane-charts").onpointerdown = dragSpan;
  byId("everything").onclick = () => change({ span: [], lanes: [] });
  byId("from").onchange = () => typeSpan(true);
  byId("until").onchange = () => typeSpan(false);
}
