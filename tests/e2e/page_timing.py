"""Prints, as JSON, the milliseconds that the page in the first argument takes for each step."""

import json
import statistics
import sys
from collections.abc import Callable

from browser import NEXT_FRAME, WIDTHS, Browser
from browser_chromium import Chromium

ZOOMS = 10

# `lap` becomes the time from the next event of a type until the frame after it.
STOPWATCH = f"""((type) => {{
  window.lap = new Promise((done) => addEventListener(type, done, {{ capture: true, once: true }}))
    .then((event) => {NEXT_FRAME}.then(() => performance.now() - event.timeStamp));
}})"""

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


def timed(browser: Browser, event: str, act: Callable[[], None]) -> float:
    browser.evaluate(f"{STOPWATCH}('{event}')")
    act()
    return float(browser.evaluate("lap"))


def time_key(browser: Browser, key: str) -> float:
    return timed(browser, "keydown", lambda: browser.press(key))


def time_zooms(browser: Browser) -> list[float]:
    laps = []
    for turn in range(ZOOMS):
        x, y = browser.evaluate(f"{BOX_TO_CLICK}({turn})")
        laps.append(timed(browser, "click", lambda: browser.click((x, y))))
        if not browser.evaluate("currentLayout().zoomed.depth"):
            raise RuntimeError("the click did not zoom")
        laps.append(time_key(browser, "Escape"))
    return laps


def main(file: str) -> None:
    with Chromium() as browser:
        browser.resize(WIDTHS[-1])
        browser.open(file, "#view=flame")
        times = {"open": browser.evaluate("performance.now()")}
        zooms = time_zooms(browser)
        times["turn bottom-up"] = time_key(browser, "2")
        zooms += time_zooms(browser)
        times.update({"median zoom": statistics.median(zooms), "slowest zoom": max(zooms)})
        browser.press("1", "/")
        times["search"] = timed(browser, "input", lambda: browser.press("e"))
        browser.press("Escape")
        ends = [browser.point("#lane-charts", across) for across in (0.1, 0.9)]
        times["filter by time"] = timed(browser, "pointerup", lambda: browser.drag(*ends))
        times["list the functions"] = time_key(browser, "3")
        if browser.troubles():
            raise RuntimeError(browser.troubles())
    print(json.dumps(times))


if __name__ == "__main__":
    main(sys.argv[1])
