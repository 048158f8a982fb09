// Reads the profile that html.c has packed into the page. The page's scripts share one scope.
"use strict";

/**
 * @typedef {{name: string, label: string, object: ?string, line: number, isOwn: boolean,
 *     brief: string}} Func
 * @typedef {{path: string, caution: ?string, lines: Record<number, string>}} SourceFile
 * @typedef {{name: string, columns: number, divisor: number, factor: number}} Ratio
 *
 * @typedef {[address: string, text: string, flags: number, file: number, line: number,
 *     scope: number]} Instruction
 *
 * A symbol's machine code. The instructions of all symbols are numbered in a row.
 * @typedef {object} Code
 * @property {string} label
 * @property {string} object
 * @property {number} length In instructions, some of which the page may lack.
 * @property {number[]} owners The functions that all of it belongs to.
 * @property {number[][]} scopes For each, the inlined functions that its instructions belong to.
 * @property {Instruction[]} instructions
 *
 * @typedef {object} Metric
 * @property {string} name
 * @property {number} columns A bit for each column that adds to it; the first counts samples.
 * @property {boolean} isTime In nanoseconds.
 * @property {boolean} isDefault
 * @property {Marks[]} marks By later side.
 *
 * Which differences from the first side exceed noise.
 * @typedef {object} Marks
 * @property {number[]} functions NOISE_MARKS by function.
 * @property {number[]} lines NOISE_MARKS by place, for its whole line.
 * @property {string[]} callers Each a function's number, a space and its caller's.
 * @property {string[]} callees
 *
 * @typedef {object} Head
 * @property {[string, number, number][]} layout Each array's name, element size and length.
 * @property {[string, string][]} overview
 * @property {Summary} summary
 * @property {Func[]} functions
 * @property {SourceFile[]} files
 * @property {Code[]} code
 * @property {Metric[]} metrics
 * @property {boolean} isMetricChosen Whether -sort has named the default one.
 * @property {Ratio[]} ratios
 * @property {string[]} sides The experiments compared, or just the first.
 * @property {number[]} repeats The runs that each side is the sum of.
 * @property {boolean[]} sideHasWall
 * @property {{name: string, detail: string, isShared?: boolean}[]} lanes
 * @property {number} binSeconds
 * @property {number} binCount
 * @property {number} prunedBelow
 * @property {?Communication} communication
 *
 * A place is a function, a line and perhaps an instruction. A node is a place under a parent, and
 * its descendants are the nodes after it, up to its end. A tally is a weight at a node, in a lane
 * and some bins of time, as html_timeline.h says; tallies are in the order of their nodes.
 * @typedef {Record<"placeFunction" | "placeFile" | "placeLine" | "placeInstruction" | "nodeClimb" |
 *     "nodePlace" | "tallyNode" | "tallyLane" | "tallyBin" | "tallyLength" | "tallyIsPerBin" |
 *     "tallySide" | "tallyColumns" | "tallyState", Uint32Array> &
 *     Record<"tallySamples" | "tallyAmount", Float64Array>} Arrays
 * @typedef {Record<"nodeParent" | "nodeEnd" | "nodeFunction", Uint32Array>} Links
 * @typedef {Head & Arrays & Links} Profile
 */

/** For a place's file or instruction, or a tally's lane. */
const NONE = 0xffffffff;

/** The root node, and its function. */
const TOTAL = 0;

/** A tally's state, as enum thread_state has it. */
const [RUNNING, QUEUED, BLOCKED, IDLE] = [0, 1, 2, 3];

/** @type {Profile} */
let profile;

/** @param {string} base64 */
async function unpack(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  // @ts-ignore TypeScript 4 does not know DecompressionStream.
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).arrayBuffer();
}

/** @param {Uint32Array} halves Of 64-bit numbers, the low one first. */
function joinHalves(halves) {
  const numbers = new Float64Array(halves.length / 2);
  for (let i = 0; i < numbers.length; i++) numbers[i] = halves[2 * i] + halves[2 * i + 1] * 2 ** 32;
  return numbers;
}

/**
 * @param {Arrays} arrays
 * @returns {Links}
 */
function linkNodes({ nodeClimb, nodePlace, placeFunction }) {
  const count = nodePlace.length;
  const nodeParent = new Uint32Array(count);
  const nodeEnd = new Uint32Array(count).fill(count);
  const nodeFunction = new Uint32Array(count);
  for (let node = 1; node < count; node++) {
    let parent = node - 1;
    for (let climb = nodeClimb[node]; climb > 0; climb--) {
      nodeEnd[parent] = node;
      parent = nodeParent[parent];
    }
    nodeParent[node] = parent;
    nodeFunction[node] = placeFunction[nodePlace[node]];
  }
  return { nodeParent, nodeEnd, nodeFunction };
}

/**
 * @param {string} base64
 * @returns {Promise<Profile>}
 */
async function readProfile(base64) {
  const buffer = await unpack(base64);
  let offset = new Uint8Array(buffer).indexOf("\n".charCodeAt(0)) + 1;
  const parts = JSON.parse(new TextDecoder().decode(buffer.slice(0, offset)));
  for (const [name, size, length] of parts.layout) {
    const words = new Uint32Array(buffer.slice(offset, (offset += size * length)));
    parts[name] = size === 8 ? joinHalves(words) : words;
  }
  return { ...parts, ...linkNodes(parts) };
}
