// The header, the controls and the keys; and the start.

const tabButtons = () => [...byId("tabs").querySelectorAll("button")];

/** The overview's lines that must be seen, whichever view is shown. */
const ALERT = /^(Deadlock|Warning|Hint|Note)\b/;

function showOverview() {
  const alerts = profile.overview.filter(([label]) => ALERT.test(label));
  const [, command] = profile.overview.find(([label]) => label === "Command") ?? [];
  if (profile.prunedBelow)
    alerts.push([
      "Warning",
      `to keep this page small, branches with under ${profile.prunedBelow} samples are cut down to <Pruned> ` +
        "and their last frame. Totals and exclusive values are exact; inclusive ones may be too low",
    ]);
  document.title = `${command} · Stacktally`;
  byId("command").textContent = command ?? "";
  const [kind, extent] = profile.overview.find(([label]) => /^(Samples|Counted)$/.test(label)) ?? [];
  byId("brief").textContent = `${kind}: ${extent}`;
  byId("facts").append(...definitions(profile.overview.filter(([label]) => !ALERT.test(label))));
  for (const [label, text] of alerts) {
    const className = label.split(" ")[0].toLowerCase();
    const item = element("li", { className }, element("b", {}, `${label}: `), text);
    byId("warnings")[label === "Deadlock" ? "prepend" : "append"](item);
  }
}

const renderMatches = cached(
  () => [currentMeasures(), currentMatches()],
  () => {
    const isMatch = currentMatches();
    const { problem } = readSearch(state.search);
    byId("problem").textContent = problem;
    byId("search").setAttribute("aria-invalid", String(Boolean(problem)));
    const amounts =
      isMatch && !problem && currentMeasures().map((measured) => measureMatches(measured, isMatch));
    byId("matches").textContent = amounts
      ? `${counted(listedFunctions().length, "function")}: ${amountsText(amounts)}`
      : "";
  },
);

/**
 * The element that shows each view, and what fills it.
 * @type {Record<string, [string, () => void]>}
 */
const PANES = {
  summary: ["summary-view", renderSummary],
  flame: ["graph-view", renderGraph],
  inverted: ["graph-view", renderGraph],
  functions: ["functions-view", renderFunctions],
  source: ["source-view", renderSource],
  disassembly: ["disassembly-view", renderDisassembly],
  communication: ["communication-view", renderCommunication],
};

/** Counts the changes of view. A hidden view loses its scrolling, so each visit must redo that. */
let visits = 0;

/** Brings the document in line with the state. */
function render() {
  const focused = /** @type {HTMLButtonElement} */ (document.activeElement);
  const [shown, renderView] = PANES[state.view];
  for (const tab of tabButtons())
    tab.setAttribute("aria-pressed", String(tab.value === state.view));
  inputById("metric").value = String(state.metric);
  inputById("side").value = String(state.side);
  inputById("search").value = state.search;
  if (byId("page").dataset.view !== state.view) visits++;
  byId("page").dataset.view = state.view;
  for (const [id] of Object.values(PANES)) byId(id).hidden = id !== shown;
  if (state.view === "summary") byId("graph-view").hidden = false;
  byId("page").classList.toggle("filtered", isFiltered());
  byId("tooltip").hidden = true;
  renderMatches();
  renderIdleChoice();
  if (state.view !== "communication") {
    renderDetails();
    renderTimeline();
  }
  renderView();
  /** @param {HTMLButtonElement} control */
  const isUsable = (control) => control.getClientRects().length > 0 && !control.disabled;
  const now = /** @type {HTMLButtonElement} */ (document.activeElement);
  if (!isUsable(focused) && (now === focused || now === document.body)) focusView(focused.value);
}

/** @param {string} [func] The row to prefer in Functions. */
function focusView(func = String(state.chosen)) {
  const pane = byId(PANES[state.view][0]);
  const names = state.view === "functions" ? [...pane.querySelectorAll("button")] : [];
  const target =
    names.find(({ value }) => value && value === func) ??
    names.find(({ value }) => value) ??
    /** @type {?HTMLElement} */ (pane.querySelector("#graph-scroller"));
  (target ?? pane).focus({ preventScroll: true });
}

function chooseHeaviestMatch() {
  /** @param {number} func */
  const weight = (func) => Math.max(...functionAmounts(func, "inclusive"));
  const chosen = listedFunctions().sort((a, b) => weight(b) - weight(a))[0] ?? TOTAL;
  change({ chosen, view: state.view === "summary" ? "flame" : state.view });
  focusView();
}

function undoOneChoice() {
  if (!byId("graph-view").hidden && state[graphName()].length)
    change({ [graphName()]: [], chosen: TOTAL });
  else if (state.search) change({ search: "" });
  else if (state.chosen !== TOTAL) change({ chosen: TOTAL });
  else change({ span: [], lanes: [] });
}

/** @param {KeyboardEvent} event */
function handleKey(event) {
  const { target, key } = event;
  if (hasModifier(event) || event.defaultPrevented) return;
  if (target === byId("search") && key === "Enter") {
    chooseHeaviestMatch();
  } else if (target === byId("search") && key === "Escape") {
    change({ search: "" });
    focusView();
  } else if (target !== byId("idle") && /** @type {Element} */ (target).matches("input, select")) {
    return;
  } else if (key === "/") {
    inputById("search").focus();
    inputById("search").select();
  } else if (key === "Escape") {
    undoOneChoice();
  } else if (/^\d$/.test(key) && VIEWS[Number(key)]) {
    change({ view: VIEWS[Number(key)] });
    focusView();
  } else {
    return;
  }
  event.preventDefault();
}

function setUpControls() {
  if (profile.communication) VIEWS.push("communication");
  for (const tab of tabButtons()) tab.hidden = !VIEWS.includes(tab.value);
  for (const tab of tabButtons()) tab.onclick = () => change({ view: tab.value });
  byId("metric").append(...profile.metrics.map(({ name }, i) => new Option(name, String(i))));
  byId("side").append(
    ...profile.sides.map((path, i) => new Option(`#${i + 1} ${path}`, String(i))).slice(1),
  );
  byId("baseline").textContent = `#1 ${profile.sides[0]}`;
  byId("comparison").hidden = !isCompared();
  for (const key of ["metric", "side"])
    byId(key).onchange = () => change({ [key]: Number(inputById(key).value) });
  byId("idle").onchange = () => change({ idle: Number(inputById("idle").checked) });
  byId("search").oninput = () =>
    change({ search: inputById("search").value, chosen: TOTAL }, true);
  document.onkeydown = handleKey;
}

async function start() {
  profile = await readProfile(byId("profile").textContent ?? "");
  showOverview();
  setUpControls();
  setUpTimeline();
  setUpGraph();
  setUpDetails();
  byId("notice").hidden = true;
  byId("page").hidden = false;
  followAddress();
  focusView();
  addEventListener("popstate", followAddress);
  darkMode.onchange = render;
  new ResizeObserver(render).observe(byId("panes"));
}

const started = start().catch((problem) => {
  byId("notice").hidden = false;
  byId("notice").textContent =
    `This profile cannot be shown (${problem}). The file may be damaged, or the browser from before 2023.`;
});
