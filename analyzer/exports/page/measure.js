// Exclusive, inclusive and attributed values of the selected samples, by analyzer(1)'s rules.

/**
 * @typedef {object} Filter
 * @property {number[]} span The first bin and the one after the last; empty for all.
 * @property {number[]} lanes Empty for all.
 * @property {number} idle 1 to take idle waits too.
 *
 * @typedef {{exclusive: Float64Array, inclusive: Float64Array}} Values
 * @typedef {{nodes: Values, functions: Values, total: number}} Measure Of one side.
 */

/**
 * What a mean run of the side has of the tally, in the bins from `from` up to `until`.
 * @param {number} tally
 * @param {number} columns
 * @param {number} side
 * @param {number} from
 * @param {number} until
 */
function tallyWeight(tally, columns, side, from, until) {
  const own = profile.tallySide[tally] === side ? profile.tallyColumns[tally] : 0;
  const first = profile.tallyBin[tally];
  const bins = Math.min(first + profile.tallyLength[tally], until) - Math.max(first, from);
  if (!own || bins <= 0) return 0;
  const amount = profile.tallyAmount[tally] * (profile.tallyIsPerBin[tally] ? bins : 1);
  return (
    ((columns & own ? amount : 0) + (columns & 1) * profile.tallySamples[tally]) /
    profile.repeats[side]
  );
}

/**
 * Each node's own weight.
 * @param {number} columns
 * @param {number} side
 * @param {Filter} filter
 * @param {number} states A bit for each that counts.
 */
function ownWeights(columns, side, { span, lanes }, states) {
  const { tallyNode, tallyLane, tallyState } = profile;
  const weights = new Float64Array(profile.nodeEnd.length);
  const isFiltered = span.length > 0 || lanes.length > 0;
  const [from = 0, until = Infinity] = span;
  const takesLane = profile.lanes.map((_, lane) => !lanes.length || lanes.includes(lane));
  for (let i = 0; i < tallyNode.length; i++) {
    if (!((states >> tallyState[i]) & 1)) continue;
    const isTaken = tallyLane[i] === NONE ? !isFiltered : takesLane[tallyLane[i]];
    if (isTaken) weights[tallyNode[i]] += tallyWeight(i, columns, side, from, until);
  }
  return weights;
}

/**
 * A stack counts once for a group, however often the group recurs on it.
 * @param {Values} nodes
 * @param {ArrayLike<number>} groupOfPlace Negative for none.
 * @param {number} count
 * @returns {Values}
 */
function measureGroups(nodes, groupOfPlace, count) {
  const { nodeEnd, nodePlace } = profile;
  const exclusive = new Float64Array(count);
  const inclusive = new Float64Array(count);
  const countedUntil = new Uint32Array(count);
  for (let node = 0; node < nodeEnd.length; node++) {
    const group = groupOfPlace[nodePlace[node]];
    if (group < 0) continue;
    exclusive[group] += nodes.exclusive[node];
    if (node < countedUntil[group]) continue;
    inclusive[group] += nodes.inclusive[node];
    countedUntil[group] = nodeEnd[node];
  }
  return { exclusive, inclusive };
}

/**
 * @param {number} columns
 * @param {number} side
 * @param {Filter} filter
 * @param {number} states A bit for each that counts.
 * @returns {Measure}
 */
function measure(columns, side, filter, states = filter.idle ? ~0 : ~(1 << IDLE)) {
  const { nodeParent } = profile;
  const exclusive = ownWeights(columns, side, filter, states);
  const inclusive = exclusive.slice();
  for (let node = inclusive.length - 1; node > TOTAL; node--)
    inclusive[nodeParent[node]] += inclusive[node];
  const nodes = { exclusive, inclusive };
  const functions = measureGroups(nodes, profile.placeFunction, profile.functions.length);
  functions.exclusive[TOTAL] = inclusive[TOTAL];
  return { nodes, functions, total: inclusive[TOTAL] };
}

/**
 * By function, of exclusive values.
 * @param {Ratio} ratio
 * @param {number} side
 * @param {Filter} filter
 */
function measureRatio({ columns, divisor, factor }, side, filter) {
  const [above, below] = [columns, divisor].map(
    (bits) => measure(bits, side, filter).functions.exclusive,
  );
  return above.map((amount, func) => (below[func] ? (factor * amount) / below[func] : 0));
}

/**
 * What is attributed to each caller and callee, by the innermost occurrence of `func` on a stack.
 * @param {Measure} measured
 * @param {number} func
 */
function measureCalls({ nodes: { inclusive } }, func) {
  const { nodeEnd, nodeParent, nodeFunction } = profile;
  const callers = new Float64Array(profile.functions.length);
  const callees = new Float64Array(profile.functions.length);
  /**
   * The occurrences above, each with the child that leads here.
   * @type {[number, number][]}
   */
  const outer = [];
  for (let node = nextNodeOf(func, 0); node >= 0; node = nextNodeOf(func, node + 1)) {
    if (!inclusive[node]) continue;
    while (outer.length && nodeEnd[outer[outer.length - 1][0]] <= node) outer.pop();
    if (outer.length) {
      const nearest = outer[outer.length - 1];
      while (nodeEnd[nearest[1]] <= node) nearest[1] = nodeEnd[nearest[1]];
      callers[nodeFunction[nodeParent[nearest[0]]]] -= inclusive[node];
      callees[nodeFunction[nearest[1]]] -= inclusive[node];
    }
    if (node !== TOTAL) callers[nodeFunction[nodeParent[node]]] += inclusive[node];
    for (let child = node + 1; child < nodeEnd[node]; child = nodeEnd[child])
      callees[nodeFunction[child]] += inclusive[child];
    outer.push([node, node + 1]);
  }
  return { callers, callees };
}

/**
 * The weight of the stacks with any such function.
 * @param {Measure} measured
 * @param {boolean[]} isMatch
 */
function measureMatches({ nodes }, isMatch) {
  const groups = Int8Array.from(profile.placeFunction, (func) => (isMatch[func] ? 0 : -1));
  return measureGroups(nodes, groups, 1).inclusive[0];
}

/**
 * The first node of `func` from there on, or -1.
 * @param {number} func
 * @param {number} from
 */
const nextNodeOf = (func, from) => profile.nodeFunction.indexOf(func, from);
