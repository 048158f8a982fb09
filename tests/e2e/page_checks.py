"""The scenes of export_page.bats: page_checks.py SCENE[,SCENE...] ANALYZER_ARGUMENT...

Each exports the experiment, uses the result as a person would, and compares what is shown with
`analyzer -json`.
"""

import json
import re
import subprocess
import sys
from xml.etree import ElementTree

from browser import Browser

SCENE, *ARGUMENTS = sys.argv[1:]
SVG = "{http://www.w3.org/2000/svg}"


def analyzer(*commands):
    settings = [each for each in ARGUMENTS if not each.endswith(".er")]
    experiments = [each for each in ARGUMENTS if each.endswith(".er")]
    return subprocess.check_output(["analyzer", *settings, *commands, *experiments])


def report(*commands):
    (rows,) = json.loads(analyzer("-json", *commands)).values()
    return rows


def same(shown, expected):
    assert shown == expected, f"\nshown:    {shown}\nexpected: {expected}"


def open_export(kind):
    analyzer("-sort", "samples", "-export", kind, f"out.{kind}")
    browser.open(f"out.{kind}")


def text(selector):
    return browser.evaluate(f"document.querySelector({json.dumps(selector)}).textContent")


def cells(selector):
    rows = f"[...document.querySelectorAll({json.dumps(selector + ' tbody tr')})]"
    return browser.evaluate(f"{rows}.map((row) => [...row.cells].map((cell) => cell.textContent))")


def number(shown):
    return float(re.sub(r"[,! s]", "", shown) or 0)


def samples(row, flavour):
    return row[flavour]["samples"]


def check_functions(*filters):
    expected = [
        (row["name"], samples(row, "exclusive"), samples(row, "inclusive"))
        for row in report(*filters, "-functions")
        if samples(row, "inclusive")
    ]
    shown = [(row[4], number(row[0]), number(row[2])) for row in cells("#functions-view")]
    same(sorted(shown), sorted(expected))


def stacks_of(rows):
    """The samples of each path of a tree report that has any."""
    stack, found = [], []
    for row in rows:
        stack[row["depth"] :] = [row["name"]]
        found.append(
            [";".join(stack), samples(row, "inclusive" if "inclusive" in row else "exclusive")]
        )
    return sorted(each for each in found if each[1])


def check_graph(tree_report):
    walk = """(function walk(path) {
      return [[[TOTAL, ...path.route].map((func) => profile.functions[func].name).join(";"), path.after],
              ...currentPaths().childrenOf(path).flatMap(walk)];
    })(currentPaths().root)"""
    same(sorted(browser.evaluate(walk)), stacks_of(report(tree_report)))


def choose(name):
    browser.press("/", *f"/^{name}$/", "Enter")
    same(text("#details h2"), name)


def numbers():
    open_export("html")
    check_graph("-calltree")
    browser.press("2")
    check_graph("-bottomup")
    browser.press("3")
    check_functions()

    for name in ("two", "bounce", "spin", "five"):
        choose(name)
        (function,) = report("-csingle", name)
        for side in ("Callers", "Callees"):
            shown = {row[2]: number(row[0]) for row in cells(f"[aria-label={side}]")}
            calls = {row["name"]: samples(row, "attributed") for row in function[side.lower()]}
            same(shown, {name: count for name, count in calls.items() if count})
    five = f"{samples(function, 'inclusive'):,} ("
    assert text("#matches").startswith(f"1 function: {five}"), text("#matches")

    browser.press("4")
    source = {row["line"]: row for row in report("-source", "shares.c")}
    listing = cells("#source-view")
    assert any("spin(5);" in row[5] and number(row[2]) for row in listing), listing
    for exclusive, _, inclusive, _, line, words in listing:
        row = source[int(line)]
        expected = samples(row, "exclusive"), samples(row, "inclusive"), row["text"]
        same((number(exclusive), number(inclusive), words), expected)

    browser.press("Escape", "3")
    browser.evaluate("document.querySelector('#functions-view th.name button').focus()")
    browser.press("Enter")
    names = [row[4] for row in cells("#functions-view")]
    same(names, sorted(names))

    browser.evaluate("document.getElementById('metric').focus()")
    browser.press("c")
    shown = {(row[4], row[5]): number(row[2]) for row in cells("#functions-view")}
    for row in report("-functions"):
        assert (
            abs(shown.get((row["name"], row["object"] or ""), 0) - row["inclusive"]["cpu"])
            < 0.00051
        ), (row, shown)


def zooming():
    open_export("html")
    hot = [row["name"] for row in report("-sort", "samples", "-hotpath")]
    for name in hot[1:]:
        browser.press("ArrowDown")
        assert text("#pointed").endswith(f"%) {name}"), (name, text("#pointed"))
    pixels = "document.getElementById('graph').toDataURL()"
    browser.press("Enter", "Backspace")
    same(text("#details h2"), hot[-2])
    browser.press("Escape")
    whole = browser.evaluate(pixels)
    browser.click(browser.point("#graph", 0.05, 18 * (hot.index("five") + 0.5)))
    same(text("#details h2"), "five")
    assert browser.evaluate(pixels) != whole
    browser.evaluate("new Promise((done) => { onpopstate = done; history.back(); })")
    assert text("#pointed").endswith("(100.00%) <Total>"), text("#pointed")

    colours = "['backgroundColor', 'color'].map((name) => getComputedStyle(document.body)[name])"
    for scheme in ("light", "dark"):
        browser.set_colour_scheme(scheme)
        paper, ink = (int(re.search(r"\d+", each)[0]) for each in browser.evaluate(colours))
        assert (paper - ink) * (1 if scheme == "light" else -1) > 180, (scheme, paper, ink)


def timeline():
    open_export("html")
    browser.press("3")
    whole = cells("#functions-view")
    browser.drag(browser.point("#lane-charts", 0.7), browser.point("#lane-charts", 0.2))
    span = "-".join(
        browser.evaluate(f"document.getElementById('{end}').value") for end in ("from", "until")
    )
    assert cells("#functions-view") != whole
    check_functions("-time", span)

    busiest = max(
        filter(lambda row: row["process"], report("-threads")),
        key=lambda row: samples(row, "exclusive"),
    )
    lane = f"#lane-names [title^='Select process {busiest['process']},']"
    browser.click(browser.point(lane))
    check_functions("-time", span, "-process_select", str(busiest["process"]))
    browser.click(browser.point("#everything"))
    same(cells("#functions-view"), whole)


def type_time(end, seconds):
    browser.evaluate(
        f"{{ const field = document.getElementById('{end}'); field.focus(); field.select(); }}"
    )
    browser.press(*str(seconds), "Enter")


def waits():
    """The run is a deadlock of at least 1.5 s, with nothing to sample."""
    analyzer("-sort", "sync-wait", "-export", "html", "out.html")
    browser.open("out.html")
    browser.press("3")
    for start, end in ((0.2, 0.4), (1, 1.4), (0.5, 0.7)):
        type_time("from", start)
        type_time("until", end)
        span = [
            float(browser.evaluate(f"document.getElementById('{each}').value"))
            for each in ("from", "until")
        ]
        assert abs(span[0] - start) < 0.02 and abs(span[1] - end) < 0.02, span
        shown = {row[4]: number(row[2]) for row in cells("#functions-view")}
        (expected,) = (
            row
            for row in report("-time", "{}-{}".format(*span), "-functions")
            if row["name"] == "forward"
        )
        assert expected["inclusive"]["sync-wait"] > 0.1
        assert abs(shown["forward"] - expected["inclusive"]["sync-wait"]) < 0.00051, (
            shown,
            expected,
        )


def crowd():
    open_export("html")
    threads = [samples(row, "exclusive") for row in report("-threads") if row["process"]]
    idlest = sorted(filter(None, threads), reverse=True)[256:]
    same(text("#lane-names :last-child"), f"{len(idlest)} more")
    browser.press("3")
    check_functions()
    browser.evaluate("document.querySelector('#lane-names button').focus()")
    browser.press("End", "Enter")
    assert text("#selected").startswith(f"samples: {sum(idlest):,} "), text("#selected")


def warnings():
    open_export("html")
    expected = report("-overview")["warnings"]
    assert expected
    same(text("#warnings"), "".join(f"Warning: {each}" for each in expected))
    browser.press("2", "4", "3")
    check_functions()
    same(browser.troubles(), [])
    assert browser.evaluate("fetch('data:,allowed').then(() => false, () => true)")
    open_export("svg")
    captions = "".join(each.text or "" for each in ElementTree.parse("out.svg").iter(f"{SVG}text"))
    assert all(each in captions for each in expected), captions


def comparison():
    open_export("html")
    browser.press("3")
    shown = {row[6]: row for row in cells("#functions-view")}
    for row in report("-sort", "samples", "-functions"):
        (after,) = row["compared"]
        for flavour, first in (("exclusive", 0), ("inclusive", 3)):
            values = shown.get(row["name"], [""] * 6)[first : first + 3]
            old, new = samples(row, flavour), samples(after, flavour)
            same([number(each) for each in values], [old, new, new - old])
            same("!" in values[2], after["significant"][flavour])
    assert shown["one"][5].startswith("! +"), shown["one"]

    browser.press("1")
    colour = browser.evaluate(
        """(() => {
      const layout = currentLayout();
      const box = layout.rows.flat().find(({ func }) => profile.functions[func].name === "one");
      const [x, y] = [layout.leftOf(box) + layout.widthOf(box) - 4, box.depth * ROW_HEIGHT + 2];
      return [...graphCanvas().getContext("2d").getImageData(x, y, 1, 1).data];
    })()"""
    )
    assert colour[0] > colour[2] + 50, colour
    analyzer("-export", "svg", "out.svg")
    title = ElementTree.parse("out.svg").find(f".//*[@data-label='one']/{SVG}title").text
    assert re.fullmatch(r"one in \w+: [\d.]+ s → [\d.]+ s; .* exceeds noise", title), title


def picture():
    open_export("svg")
    boxes = ElementTree.parse("out.svg").find(f"{SVG}g")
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

    width = "document.querySelector('[data-label=\"%s\"]').getBoundingClientRect().width"
    browser.click(browser.point("[data-label=two] rect"))
    assert abs(browser.evaluate(width % "two") - places[0][2]) < 2
    same(browser.evaluate(width % "five"), 0)
    browser.press("Escape")
    assert browser.evaluate(width % "five") > 0
    browser.evaluate("window.prompt = () => 'BOUNCE'")
    browser.press("/")
    bounce = sum(count for path, count in shown if path.endswith(";main;five;bounce"))
    assert abs(float(re.search(r"([\d.]+)%", text("#hint"))[1]) - 100 * bounce / total) < 0.06


def hostile():
    name = r"""=1+1;</script><img src=x>]]><!--"a'&amp;\x1b[31m\x0anext""" + "\ufffd\uffff"
    open_export("html")
    browser.press("/", *"=1+1", "Enter", "4")
    same(text("#details h2"), name)
    for selector in ("#command", "#facts", "#source-view h2", "title"):
        assert all(part in text(selector) for part in name.split("'")), text(selector)
    assert "/* </script><img src=x> */" in text("#source-view")
    assert name.split("/")[-1][:15] in text("#lane-names"), text("#lane-names")
    browser.press("3")
    same([row[4] for row in cells("#functions-view")], [name])
    same(browser.evaluate("[document.images.length, document.scripts.length]"), [0, 2])
    same(browser.troubles(), [])

    open_export("svg")
    tags = {each.tag.removeprefix(SVG) for each in ElementTree.parse("out.svg").iter()}
    same(tags, {"svg", "style", "script", "g", "rect", "text", "title"})
    assert text("[data-label^='=1+1'] title").startswith(name.replace("\uffff", r"\uffff"))


with Browser() as browser:
    for scene in SCENE.split(","):
        globals()[scene]()
        same(browser.troubles(), [])
