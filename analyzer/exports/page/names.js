// Finding names, and fitting them in boxes. The page and the SVG share this, so that they agree.
"use strict";

/**
 * Text is found in any letter case. Between slashes it is a regular expression, which ignores the
 * case if an i follows. Either may match the full name, or the label that stands for it.
 * @param {string} search
 * @returns {{finds: (named: {name: string, label: string}) => boolean, problem: string}}
 */
function readSearch(search) {
  const [, pattern, flags] = search.match(/^\/(.+)\/(i?)$/) ?? [];
  try {
    const expression = pattern ? new RegExp(pattern, flags) : new RegExp(asPattern(search), "i");
    return {
      finds: ({ name, label }) => expression.test(label) || expression.test(name),
      problem: "",
    };
  } catch (problem) {
    const reason = /** @type {Error} */ (problem).message.split(": ").pop();
    return { finds: () => false, problem: `Invalid regular expression: ${reason}` };
  }
}

/**
 * The regular expression that matches just this text.
 * @param {string} text
 */
function asPattern(text) {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}

/**
 * What only looks like brackets; brackets; and what ends a scope, which is :: or a dot, though not
 * the dot of a compiler's suffix.
 */
const NAME_MARKS =
  /operator(?:<=>|<<|>>|<|>)|->|[<({[\]})>]|::|(?<=[\w)])\.(?!cold|part|isra|constprop|lto_|llvm)(?=[A-Za-z_(<])/g;

/**
 * As much of a label as fits in a box. Its scopes go first, the outermost before the others, since
 * the boxes of a library would otherwise all show just its namespace.
 * @param {string} label
 * @param {number} room
 * @param {(text: string) => number} widthOf
 */
function clipLabel(label, room, widthOf) {
  let [text, width] = [label, widthOf(label)];
  let depth = 0;
  for (const { 0: mark, index = 0 } of width > room ? label.matchAll(NAME_MARKS) : []) {
    const endsScope = mark === "::" || mark === ".";
    depth += Number("<({[".includes(mark)) - Number(">)}]".includes(mark));
    if (!endsScope || depth) continue;
    text = `…${label.slice(index + mark.length)}`;
    if ((width = widthOf(text)) <= room) break;
  }
  for (let length = text.length; width > room; width = widthOf(text)) {
    length = Math.min(length - 1, Math.floor((length * room) / width));
    if (length < (text.startsWith("…") ? 3 : 2)) return "";
    text = `${text.slice(0, length)}…`;
  }
  return text;
}
