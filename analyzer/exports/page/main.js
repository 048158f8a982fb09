// The header, the controls and the keys; and the start.

const tabButtons = () => [...byId("tabs").querySelectorAll("button")];

function showOverview() {
  /** @param {(label: string) => boolean} isWanted */
  const texts = (isWanted) =>
    profile.overview.filter(([label]) => isWanted(label)).map(([, text]) => text);
  const [command] = texts((label) => label === "Command");
  const warnings = texts((label) => label === "Warning");
  if (profile.prunedBelow)
    warnings.push(
      `to keep this page small, branches with under ${profile.prunedBelow} samples are cut down to <Pruned> ` +
        "and their last frame. Totals and exclusive values are exact; inclusive ones may be too low",
    );
  document.title = `${command} · Stacktally`;
  byId("command").textContent = command;
  const [kind, extent] = profile.overview.find(([label]) => /^(Samples|Counted)$/.test(label)) ?? [];
  byId("brief").textContent = `${kind}: ${extent}`;
  byId("facts").append(...definitions(profile.overview.filter(([label]) => label !== "Warning" && label !== "Note")));
  for (const text of warnings)
    byId("warnings").append(element("li", {}, element("b", {}, "Warning: "), text));
  for (const text of texts((label) => label === "Note"))
    byId("warnings").append(element("li", {}, element("b", {}, "Note: "), text));
}

const renderMatches = cached(
  () => [currentMeasures(), currentMatches()],
  () => {
    const isMatch = currentMatches();
    const amounts =
      isMatch && currentMeasures().map((measured) => measureMatches(measured, isMatch));
    byId("matches").textContent = amounts
      ? `${counted(listedFunctions().length, "function")}: ${amountsText(amounts)}`
      : "";
  },
);

/** Brings the document in line with the state. */
function render() {
  const isGraph = state.view === "flame" || state.view === "inverted";
  for (const tab of tabButtons())
    tab.setAttribute("aria-pressed", String(tab.value === state.view));
  inputById("metric").value = String(state.metric);
  inputById("side").value = String(state.side);
  inputById("search").value = state.search;
  byId("graph-view").hidden = !isGraph;
  byId("functions-view").hidden = state.view !== "functions";
  byId("source-view").hidden = state.view !== "source";
  const isHeatMap = state.view === "communication";
  byId("communication-view").hidden = !isHeatMap;
  byId("page").classList.toggle("communicating", isHeatMap);
  byId("tooltip").hidden = true;
  if (isHeatMap) return renderCommunication();
  renderMatches();
  renderDetails();
  renderTimeline();
  (isGraph ? renderGraph : state.view === "functions" ? renderFunctions : renderSource)();
}

function focusView() {
  const firstName = /** @type {?HTMLElement} */ (byId("functions-view").querySelector("td button"));
  const panes = { source: byId("source-view"), communication: byId("communication-view") };
  const target = { functions: firstName, ...panes }[state.view] ?? byId("graph-scroller");
  target.focus({ preventScroll: true });
}

function chooseHeaviestMatch() {
  /** @param {number} func */
  const weight = (func) => Math.max(...functionAmounts(func, "inclusive"));
  change({ chosen: listedFunctions().sort((a, b) => weight(b) - weight(a))[0] ?? TOTAL });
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
  } else if (target instanceof HTMLInputElement || target instanceof HTMLSelectElement) {
    return;
  } else if (key === "/") {
    inputById("search").focus();
    inputById("search").select();
  } else if (key === "Escape") {
    undoOneChoice();
  } else if (VIEWS[Number(key) - 1]) {
    change({ view: VIEWS[Number(key) - 1] });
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
  byId("search").oninput = () =>
    change({ search: inputById("search").value, chosen: TOTAL }, !state.search);
  document.onkeydown = handleKey;
}

function followAddress() {
  state = stateFromAddress(location.hash);
  render();
}

async function start() {
  profile = await readProfile(byId("profile").textContent ?? "");
  showOverview();
  setUpControls();
  setUpTimeline();
  setUpGraph();
  byId("notice").hidden = true;
  byId("page").hidden = false;
  followAddress();
  focusView();
  addEventListener("popstate", followAddress);
  darkMode.onchange = render;
  new ResizeObserver(render).observe(/** @type {Element} */ (document.querySelector("main")));
}

const started = start().catch((problem) => {
  byId("notice").hidden = false;
  byId("notice").textContent =
    `This profile cannot be shown (${problem}). The file may be damaged, or the browser from before 2023.`;
});
