"""Prints, as JSON, the milliseconds that the page in the first argument takes for each step."""

import json
import sys

from browser import NEXT_FRAME, Browser

ZOOMS = 10

STOPWATCH = f"""
for (const type of ["pointerup", "keydown"])
  addEventListener(type, (event) => {{
    window.lap = new Promise((done) => setTimeout(done)).then(() => {NEXT_FRAME})
      .then(() => performance.now() - event.timeStamp);
  }}, true);
"""

# Of the boxes in view that a hand could hit: the widest, the 2nd, the 4th and so on, by turn.
BOX_TO_CLICK = """((turn) => {
  const layout = currentLayout(), scroller = byId("graph-scroller");
  const { left, top } = graphCanvas().getBoundingClientRect();
  const rows = Math.floor((scroller.scrollTop + scroller.clientHeight) / ROW_HEIGHT);
  const boxes = layout.rows.slice(layout.zoomed.depth + 1, rows).flat()
    .filter((path) => layout.widthOf(path) > 8).sort((a, b) => b.size - a.size);
  const path = boxes[Math.min(2 ** turn, boxes.length) - 1];
  return [left + layout.leftOf(path) + 4, top + (path.depth + 0.5) * ROW_HEIGHT - scroller.scrollTop];
})"""


def time_zooms(browser: Browser) -> list[float]:
    laps = []
    for turn in range(ZOOMS):
        browser.click(tuple(browser.evaluate(f"{BOX_TO_CLICK}({turn})")))
        laps.append(browser.evaluate("lap"))
        if not browser.evaluate("currentLayout().zoomed.depth"):
            raise RuntimeError("the click did not zoom")
        browser.press("Escape")
        laps.append(browser.evaluate("lap"))
    return laps


def main(file: str) -> None:
    with Browser() as browser:
        browser.open(file)
        times = {"open": browser.evaluate("performance.now()")}
        browser.evaluate(STOPWATCH)
        zooms = time_zooms(browser)
        browser.press("2")
        times["turn bottom-up"] = browser.evaluate("lap")
        zooms = sorted(zooms + time_zooms(browser))
        times.update({"median zoom": zooms[len(zooms) // 2], "slowest zoom": zooms[-1]})
        browser.press("1", "/", "e")
        times["search"] = browser.evaluate("lap")
        browser.press("Escape")
        browser.drag(browser.point("#lane-charts", 0.1), browser.point("#lane-charts", 0.9))
        times["filter by time"] = browser.evaluate("lap")
        browser.press("3")
        times["list the functions"] = browser.evaluate("lap")
        if browser.troubles():
            raise RuntimeError(browser.troubles())
    print(json.dumps(times))


if __name__ == "__main__":
    main(sys.argv[1])
