"""Scenes for page_checks.py on the SVG flame graph."""

import re
from xml.etree import ElementTree

from page_stage import (
    browser,
    export,
    names,
    of,
    of_all,
    open_page,
    report,
    same,
    stacks_of,
    take_shot,
    text,
)
from page_use_checks import shortened_label

SVG = "{http://www.w3.org/2000/svg}"
MARGIN = 10


def open_picture():
    browser.open(export("svg"))
    return ElementTree.parse(export("svg"))


def width_of(label):
    return browser.box(f"[data-label='{label}'] rect")["width"]


def search_picture(search):
    browser.evaluate(f"void (window.prompt = () => {search!r})")
    browser.press("/")


def picture():
    """For shares.c."""
    boxes = open_picture().find(f"{SVG}g[@id='boxes']")
    places = [[float(rect.get(name)) for name in ("x", "y", "width")] for _, rect, _ in boxes]
    expected = stacks_of(report("-calltree"))
    total = dict(expected)["<Total>"]
    shown = []
    for box, (x, y, width) in zip(boxes, places):
        middle = x + width / 2
        above = [each for each, (a, b, c) in zip(boxes, places) if b <= y and a < middle < a + c]
        count = int(re.search(r": (\d+), [\d.]+%$", box[0].text)[1])
        shown.append([";".join(each.get("data-label") for each in above), count])
        assert abs(width / places[0][2] - count / total) < 1e-5
    same(sorted(shown), [each for each in expected if places[0][2] * each[1] / total >= 0.2])

    browser.click(browser.point("[data-label=two] rect"))
    assert abs(width_of("two") - width_of("<Total>")) < 3
    same(width_of("five"), 0)
    browser.press("Escape")
    assert width_of("five") > 0
    search_picture("BOUNCE")
    bounce = sum(count for path, count in shown if path.endswith(";main;five;bounce"))
    assert abs(float(re.search(r"([\d.]+)%", text("#hint"))[1]) - 100 * bounce / total) < 0.06


def picture_keys():
    """For shares.c."""
    open_picture()
    hot = [row["name"] for row in report("-sort", "samples", "-hotpath")]
    browser.press(*["ArrowDown"] * hot.index("five"), "ArrowRight")
    assert text("#hint").startswith("one in shares: "), text("#hint")
    browser.press("Enter")
    assert abs(width_of("one") - width_of("<Total>")) < 3 and not width_of("five")
    browser.press("Backspace")
    assert width_of("five") > width_of("one")


def picture_width():
    open_picture()
    for width in (browser.width, browser.width + 150):
        browser.resize(width)
        room = browser.evaluate("document.documentElement.clientWidth")
        assert width - 20 <= room <= width, room
        assert abs(width_of("<Total>") - (room - 2 * MARGIN)) < 3, width_of("<Total>")
        assert max(of_all(".caption, #hint", "it.getBoundingClientRect().right")) <= room
        lowest = max(of_all(".caption, #hint", "it.getBoundingClientRect().bottom"))
        assert lowest <= browser.box("#boxes")["top"]


def picture_search():
    """For templates.cc. It finds the functions that the page finds, and they stand out."""
    open_page(at="#view=functions")
    searches = {}
    for search in (
        shortened_label(),
        "/^t.*y\\(/",
        "/STOCKauditor/i",
        "std::allocator<long>",
        "<t",
    ):
        of("#search", f"(it.value = {search!r}, it.oninput())")
        of("#functions-view .more", "{ while (!it.hidden) it.click(); }")
        searches[search] = set(names("#functions-view"))
    open_picture()
    name = "it.firstChild.textContent.replace(/( in [^ ]+)?: [^:]*$/, '')"
    drawn = set(of_all("#boxes g", name))
    for search, found in searches.items():
        search_picture(search)
        same(set(of_all("#boxes .match", name)), found & drawn)
    search_picture("/a(/")
    assert text("#hint").startswith("Invalid regular expression: "), text("#hint")


def picture_matches():
    """For templates.cc."""
    open_picture()
    take_shot("picture")
    search_picture("tally")
    take_shot("picture-search")

    def colourfulness(selector):
        fills = set(of_all(f"#boxes g{selector} rect", "getComputedStyle(it).fill"))
        parts = [list(map(int, re.findall(r"\d+", fill))) for fill in fills]
        return [max(each) - min(each) for each in parts]

    assert min(colourfulness(".match")) > 100 + max(colourfulness(":not(.match)"))
