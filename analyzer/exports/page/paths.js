// The call tree by function, from either end. Only the paths that are looked at are unfolded.

/** A sequence of functions that stacks start with; or, from the leaves, end with, in reverse. */
class Path {
  /**
   * @param {number} func The last of them.
   * @param {?Path} parent
   */
  constructor(func, parent) {
    this.func = func;
    this.parent = parent;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
    /** Of the first experiment, under a comparison. */
    this.before = 0;
    this.after = 0;
    /**
     * The parts of `after` by the thread's state; empty unless the paths tell those apart.
     * @type {number[]}
     */
    this.states = [];
    /** The weight to its left. */
    this.start = 0;
    /**
     * Its nodes; from the leaves, each followed by the leaf that it carries.
     * @type {number[]}
     */
    this.members = [];
    /** @type {?Path[]} */
    this.children = null;
  }

  get size() {
    return this.before + this.after;
  }

  /** The functions that lead to it from the root. */
  get route() {
    const route = [];
    for (let path = /** @type {Path} */ (this); path.parent; path = path.parent)
      route.push(path.func);
    return route.reverse();
  }
}

class Paths {
  /**
   * @param {Measure[]} measures One, or before and after.
   * @param {Measure[]} states The parts of the last, by the thread's state; or none.
   * @param {boolean} isFromLeaves
   */
  constructor(measures, states, isFromLeaves) {
    /** @param {Measure} measured */
    const weightsOf = ({ nodes }) => (isFromLeaves ? nodes.exclusive : nodes.inclusive);
    const weights = measures.map(weightsOf);
    this.states = states.map(weightsOf);
    this.isFromLeaves = isFromLeaves;
    this.before = weights.length > 1 ? weights[0] : null;
    this.after = weights[weights.length - 1];
    /**
     * By function, while a path is being unfolded.
     * @type {(?Path)[]}
     */
    this.childOf = profile.functions.map(() => null);
    this.root = new Path(TOTAL, null);
    this.root.before = this.before ? measures[0].total : 0;
    this.root.after = measures[measures.length - 1].total;
    this.root.states = states.map(({ total }) => total);
    this.root.members = [TOTAL];
  }

  /**
   * The heaviest first.
   * @param {Path} path
   */
  childrenOf(path) {
    if (path.children) return path.children;
    const { nodeEnd, nodeParent } = profile;
    const { members } = path;
    /** @type {Path[]} */
    const children = (path.children = []);
    if (!this.isFromLeaves) {
      for (const node of members)
        for (let child = node + 1; child < nodeEnd[node]; child = nodeEnd[child])
          this.give(path, child, child);
    } else if (path === this.root) {
      for (let node = 1; node < nodeEnd.length; node++) this.give(path, node, node);
    } else {
      for (let i = 0; i < members.length; i += 2)
        if (nodeParent[members[i]] !== TOTAL)
          this.give(path, nodeParent[members[i]], members[i + 1]);
    }
    members.length = 0;
    children.sort((a, b) => b.size - a.size || a.func - b.func);
    let start = path.start;
    for (const child of children) {
      this.childOf[child.func] = null;
      child.start = start;
      start += child.size;
    }
    return children;
  }

  /**
   * Adds a node to the right child of `path`.
   * @param {Path} path
   * @param {number} node
   * @param {number} weighed
   */
  give(path, node, weighed) {
    const before = this.before ? this.before[weighed] : 0;
    const after = this.after[weighed];
    if (!before && !after) return;
    const func = profile.nodeFunction[node];
    const child = (this.childOf[func] ??= new Path(func, path));
    if (!child.members.length) path.children?.push(child);
    child.before += before;
    child.after += after;
    for (let i = 0; i < this.states.length; i++)
      child.states[i] = (child.states[i] ?? 0) + this.states[i][weighed];
    child.members.push(node);
    if (this.isFromLeaves) child.members.push(weighed);
  }

  /**
   * As far along the route as the selected samples go.
   * @param {number[]} route
   */
  follow(route) {
    let path = this.root;
    for (const func of route) {
      const child = this.childrenOf(path).find((each) => each.func === func);
      if (!child) break;
      path = child;
    }
    return path;
  }
}
