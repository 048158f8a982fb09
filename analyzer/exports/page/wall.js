// The metric wall by the state of its thread: in the graph's boxes, and in the timeline's lanes.

const STATE_NAMES = ["running", "waiting for a CPU", "blocked", "idle"];

/** The metrics that are one of those states or their sum, for which the timeline draws all four. */
const STATE_METRICS = ["cpu", "wall", "wall-blocked"];

/** The strip that shows a box's states. A box that is nearly all in one has none. */
const MIXTURE = { height: 3, nearlyAll: 0.98 };

/** The opacity of what is not under the chosen function. */
const UNCHOSEN = 0.3;

const isOfWall = () => currentMetric().name === "wall";
const wallColumns = () => profile.metrics[metricNamed("wall")].columns;

const showsStates = () =>
  STATE_METRICS.includes(currentMetric().name) &&
  currentSides().every((side) => profile.sideHasWall[side]);

/** By side shown, in the selection. */
const idleTotals = cached(
  () => [state.side, String(state.span), String(state.lanes)],
  () =>
    currentSides().map((side) =>
      ownWeights(wallColumns(), side, state, 1 << IDLE).reduce((a, b) => a + b, 0),
    ),
);

const hidesIdle = () => isOfWall() && !state.idle && idleTotals().some(Boolean);

function renderIdleChoice() {
  byId("idle-choice").hidden = !isOfWall();
  if (!isOfWall()) return;
  inputById("idle").checked = Boolean(state.idle);
  byId("idle-total").textContent = `(${idleTotals().map(amountText).join(" → ")})`;
}

/** The current measure by state, if the graph is coloured by that. */
const stateMeasures = cached(
  () => [currentMeasures()],
  () =>
    isOfWall() && !isCompared()
      ? [RUNNING, QUEUED, BLOCKED, ...(state.idle ? [IDLE] : [])].map((each) =>
          measure(wallColumns(), 0, state, 1 << each),
        )
      : [],
);

/** @param {Path} path */
const mainState = ({ states }) => states.indexOf(Math.max(...states));

/**
 * @param {Path} path
 * @returns {[string, string][]}
 */
const stateFacts = ({ states, after }) =>
  states.flatMap((amount, each) =>
    amount
      ? [[`· ${STATE_NAMES[each]}`, `${amountText(amount)} (${percentText(amount, after)})`]]
      : [],
  );

/**
 * Along the top of a box, with the largest part first as the boxes under it have it.
 * @param {CanvasRenderingContext2D} context
 * @param {Path} path
 * @param {number} left
 * @param {number} top
 * @param {number} width
 */
function drawMixture(context, { states, after }, left, top, width) {
  if (states.some((amount) => amount >= MIXTURE.nearlyAll * after)) return;
  for (const [each, amount] of [...states.entries()].sort((a, b) => b[1] - a[1])) {
    context.fillStyle = theme().states[each];
    context.fillRect(left, top, (width * amount) / after, MIXTURE.height);
    left += (width * amount) / after;
  }
}

/**
 * For each lane and state, the wall in each bar of the stacks that have `func`. A long wait costs no
 * more than a short one, since only the steps at its ends are noted.
 * @param {number} func
 */
function stateBars(func) {
  const { nodeEnd, tallyNode, tallyLane, tallyState, tallyBin, tallyLength } = profile;
  const [bins, columns, sides] = [binsPerBar(), wallColumns(), currentSides()];
  const count = Math.ceil(profile.binCount / bins);
  const lanes = profile.lanes.map(() => STATE_NAMES.map(() => new Float64Array(count + 1)));
  /**
   * @param {number} tally
   * @param {number} from Each bar from here has the same part of it.
   * @param {number} until
   */
  const addRun = (tally, from, until) => {
    if (from >= until) return;
    const steps = lanes[tallyLane[tally]][tallyState[tally]];
    for (const side of sides) {
      const weight = tallyWeight(tally, columns, side, from * bins, (from + 1) * bins);
      steps[from] += weight;
      steps[until] -= weight;
    }
  };
  let i = 0;
  for (let node = nextNodeOf(func, 0); node >= 0; node = nextNodeOf(func, nodeEnd[node]))
    for (const end = nodeEnd[node]; i < tallyNode.length && tallyNode[i] < end; i++) {
      if (tallyNode[i] < node || tallyLane[i] === NONE) continue;
      const first = Math.floor(tallyBin[i] / bins);
      const last = Math.floor((tallyBin[i] + tallyLength[i] - 1) / bins);
      addRun(i, first, first + 1);
      addRun(i, first + 1, last);
      addRun(i, Math.max(last, first + 1), last + 1);
    }
  for (const steps of lanes.flat())
    for (let bar = 1; bar <= count; bar++) steps[bar] += steps[bar - 1];
  return lanes;
}

const allStateBars = cached(
  () => [state.side, binsPerBar()],
  () => stateBars(TOTAL),
);

/**
 * What fills each bar of a lane. Samples may give a thread a little more than the bar's time.
 * @param {number} lane
 */
function fullBars(lane) {
  const [first, ...others] = allStateBars()[lane];
  const sums = first.map((amount, bar) => others.reduce((sum, bars) => sum + bars[bar], amount));
  const time = (binsPerBar() * profile.binSeconds * 1e9) / profile.repeats[0];
  const least = profile.lanes[lane].isShared ? Math.max(time, ...sums) : time;
  return sums.map((sum) => Math.max(sum, least));
}

/**
 * In each bar the states are stacked in their order, from the bottom.
 * @param {CanvasRenderingContext2D} context
 * @param {number[]} edges
 */
function drawStates(context, edges) {
  const chosen = state.chosen === TOTAL ? null : stateBars(state.chosen);
  const room = laneHeight() - 2;
  allStateBars().forEach((states, lane) => {
    const [full, floor] = [fullBars(lane), (lane + 1) * laneHeight() - 1];
    const below = new Float64Array(full.length);
    /**
     * Neighbours of equal height become one rectangle.
     * @param {Float64Array} bars
     * @param {number} opacity
     */
    const draw = (bars, opacity) => {
      context.globalAlpha = opacity * laneOpacity(lane);
      let [start, low, high] = [0, 0, 0];
      for (let bar = 0; bar < edges.length; bar++) {
        const nextLow = Math.round((room * below[bar]) / full[bar]);
        const nextHigh = Math.round((room * (below[bar] + bars[bar])) / full[bar]);
        if (nextLow === low && nextHigh === high && bar < edges.length - 1) continue;
        if (high > low)
          context.fillRect(edges[start], floor - high, edges[bar] - edges[start], high - low);
        [start, low, high] = [bar, nextLow, nextHigh];
      }
    };
    states.forEach((bars, each) => {
      context.fillStyle = theme().states[each];
      draw(bars, chosen ? UNCHOSEN : 1);
      if (chosen) draw(chosen[lane][each], 1);
      bars.forEach((amount, bar) => (below[bar] += amount));
    });
  });
}
