"""heat_map_checks.py heat_map EXPERIMENT: uses the heat map of pipeline.c's tasks."""

from page_stage import browser, open_page, play, report

SHOWN = """[...document.querySelectorAll(".heat-map")].flatMap((table, kind) =>
  [...table.querySelectorAll("td")].filter((cell) => cell.textContent).map((cell) => [
    cell.parentElement.cells[0].firstChild.title, table.rows[0].cells[cell.cellIndex].firstChild.title,
    Number(cell.title.match(/: ([\\d,]+) byte/)[1].replaceAll(",", "")), kind === 1]))"""


def shown():
    return sorted(map(tuple, browser.evaluate(SHOWN)))


def is_visible(identifier):
    return browser.evaluate(f"document.getElementById('{identifier}').offsetHeight > 0")


def heat_map():
    edges = sorted(
        (row["producer"], row["consumer"], row["bytes"], row["kind"] == "write-after-write")
        for row in report("-comm")
    )
    open_page(at="")
    assert is_visible("communication-view") and not is_visible("timeline")
    everything = shown()
    assert set(everything) <= set(edges) and max(edges, key=lambda edge: edge[2]) in everything

    browser.press("/", *"patch")
    assert shown() == [edge for edge in edges if "patch" in edge[0] + edge[1]], shown()
    browser.click(browser.point("th[scope=row] [title='patch#2']"))
    assert shown() == [
        ("patch#2", "consume#1", 6, False),
        ("transform#1", "patch#2", 3, True),
    ], shown()
    browser.press("Escape", "1")
    assert is_visible("graph-view") and not is_visible("communication-view")
    browser.press("6")
    assert shown() == everything
    brief = browser.evaluate("[999, 1002, 99960, 999999, 12345678].map(briefBytes)")
    assert brief == ["999", "1k", "100k", "1M", "12M"], brief


play(globals())
