"""Scenes for page_checks.py on using the page: room, searching, going back and the focus.

Unless one says otherwise, they need a recording of tests/programs/page/templates.cc.
"""

import re

from page_stage import (
    browser,
    cells,
    choose,
    go_back,
    is_in_sight,
    names,
    of,
    of_all,
    open_page,
    report,
    same,
    take_shot,
    text,
)

# The pixels of an element that its scrolling pane shows, from left to right.
WIDTH_IN_SIGHT = """{
  const [own, pane] = [it, it.closest("section")].map((each) => each.getBoundingClientRect());
  return Math.min(own.right, pane.right) - Math.max(own.left, pane.left);
}"""
IS_CUT = "it.scrollWidth > it.clientWidth + 1"


def room():
    """For any recording with source text."""
    open_page()
    take_shot("flame")
    browser.press("3")
    take_shot("functions")
    assert of("#functions-view td.name", WIDTH_IN_SIGHT) >= 200
    assert not any(of_all("#functions-view td button", IS_CUT))
    browser.press("4")
    take_shot("source")
    assert of("#source-view td.code", WIDTH_IN_SIGHT) >= 250
    browser.press("5")
    take_shot("disassembly")
    assert of("#disassembly-view tr:not(.remark) td.code", WIDTH_IN_SIGHT) >= 200
    assert is_in_sight("#details h3")
    assert not of("html", IS_CUT)


def panel():
    open_page()
    choose("f")
    take_shot("callers")
    callers = "[aria-label=Callers] td button"
    same(len(set(of_all(callers, "it.innerText"))), 6)
    assert not any(of_all(callers, IS_CUT))

    def area(selector):
        return of(selector, "it.offsetWidth * it.offsetHeight")

    usual, graph = area("#details"), area("#graph")
    x, y = browser.point("#splitter", down=3)
    browser.drag((x, y), (x - 150, y - 150))
    dragged = area("#details")
    assert dragged > 1.2 * usual and area("#graph") < 0.9 * graph
    of("#splitter", "it.focus()")
    browser.press("ArrowRight")
    assert usual < area("#details") < dragged


def shortened_label():
    """A part of a label that no full name has."""
    functions = browser.evaluate("listedFunctions().map((func) => profile.functions[func])")
    parts = (re.search(r"\w{3}[<(]\.\.\.", each["label"]) for each in functions)
    return next(part[0] for part in parts if part)


def searching():
    open_page(at="#view=functions")
    part = shortened_label()
    showing = [row[4] for row in cells("#functions-view") if part in row[4]]
    browser.press("/", *part)
    assert names("#functions-view") and set(showing) <= {row[4] for row in cells("#functions-view")}
    browser.press("Escape", "/", *"/a(/")
    assert "Invalid regular expression: " in of("body", "it.innerText")
    browser.press("Backspace", ")", "/")
    assert "Invalid" not in of("body", "it.innerText")


def sort_order():
    open_page(at="#view=functions")
    usual = names("#functions-view")
    for _ in range(2):
        browser.click(browser.point("#functions-view th.name button"))
    backwards = names("#functions-view")
    assert backwards != usual
    address = browser.evaluate("location.hash")
    go_back()
    go_back()
    same(names("#functions-view"), usual)
    open_page(at=address)
    same(names("#functions-view"), backwards)


def back_to_zoom():
    open_page()
    browser.press("/", *"sca")
    browser.click(browser.point("#graph", 0.05, 18 * 4.5))
    zoomed = browser.evaluate("location.hash")
    assert "flame=" in zoomed
    browser.press("/", *"tally")
    go_back()
    same(browser.evaluate("location.hash"), zoomed)


def labels():
    open_page("-focus", "^f$")
    drawn = """(() => {
      const [context, texts] = [graphCanvas().getContext("2d"), []];
      context.fillText = (text) => texts.push(text);
      change({});
      return texts;
    })()"""
    assert "f" in browser.evaluate(drawn)
    for label, room, clipped in (
        ("a::B<c::d>::run(e::f)", 21, "a::B<c::d>::run(e::f)"),
        ("a::B<c::d>::run(e::f)", 19, "…B<c::d>::run(e::f)"),
        ("a::B<c::d>::run(e::f)", 5, "…run…"),
        ("a::B<c::d>::run(e::f)", 3, ""),
        ("sort() [with std::string]", 9, "sort() […"),
        ("java.util.HashMap.get", 12, "…HashMap.get"),
        ("geo::Point::operator>(geo::Point const&)", 14, "…operator>(ge…"),
        ("ptr::drop<fn() -> app::Thing>", 10, "…drop<fn(…"),
        ("compress.isra.0", 9, "compress…"),
    ):
        same(browser.evaluate(f"clipLabel({label!r}, {room}, (text) => text.length)"), clipped)


def first_source():
    open_page(at="#view=source")
    assert text("#source-view h2").endswith("templates.cc"), text("#source-view h2")
    assert text("#source-view [aria-current=true] .code")


def far_row():
    open_page(at="#view=functions")
    shown = of_all("#functions-view td button", "Number(it.value)")
    func = max(set(browser.evaluate("listedFunctions()")) - set(shown))
    open_page(at=f"#view=flame&chosen={func}")
    browser.press("3")
    assert is_in_sight("#functions-view [aria-current=true] button")
    same(browser.evaluate("document.activeElement.value"), str(func))


def focus():
    open_page(at="#view=functions")
    choose("f")
    for _ in range(2):  # the search, and then the function
        browser.press("Escape")
        same(browser.evaluate("document.activeElement.title"), "f")
    browser.press("ArrowDown")
    assert browser.evaluate("document.activeElement.title") not in ("f", "")


def colours():
    """For a run of two programs, `stripped` and then `templates`."""
    pixels = "(document.activeElement.blur(), graphCanvas().toDataURL())"
    open_page()
    assert "stripped" in text("#legend")
    for lane in of_all("#lane-names button", "it.title"):
        if "(templates" in lane:
            of(f'#lane-names [title="{lane}"]', "it.click()")
    assert "stripped" not in text("#legend") and "templates" in text("#legend"), text("#legend")
    selected, address = browser.evaluate(pixels), browser.evaluate("location.hash")
    open_page(at=address)
    assert browser.evaluate(pixels) == selected, "the address shows other colours"


def axis():
    """For a recording with more threads than there is room for."""
    open_page()
    of("#lanes", "it.scrollTop = 500")
    assert of("#lanes", "it.scrollTop") == 500
    tops = of_all("#lanes canvas", "it.getBoundingClientRect().top")
    assert abs(tops[0] - browser.box("#lanes")["top"]) < 1, tops


def alerts():
    """For a deadlock, recorded with -s on."""
    open_page(at="")
    take_shot("deadlock")
    shown = of("header", "it.innerText")
    assert "Deadlock: 2 threads wait for each other" in shown, shown
    assert is_in_sight("#warnings li")


def hints():
    """For a program that mostly sleeps."""
    (hint,) = report("-overview")["hints"]
    open_page()
    same(of("body", "it.innerText").count(hint), 1)
