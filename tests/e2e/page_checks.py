"""The scenes of export_page.bats: page_checks.py SCENE[,SCENE...] ANALYZER_ARGUMENT...

Each exports the experiment, uses the result as a person would, and compares what is shown with
`analyzer -json`. The scenes that this file imports can be named too.
"""

import re

import page_use_checks
import page_wall_checks
import picture_checks
from page_stage import (
    browser,
    cells,
    choose,
    go_back,
    is_in_sight,
    names,
    number,
    of,
    of_all,
    open_page,
    play,
    report,
    same,
    samples,
    stacks_of,
    take_shot,
    text,
    type_time,
)
from picture_checks import SVG, open_picture


def check_functions(*filters):
    expected = [
        (row["name"], samples(row, "exclusive"), samples(row, "inclusive"))
        for row in report(*filters, "-functions")
        if samples(row, "inclusive")
    ]
    rows = zip(names("#functions-view"), cells("#functions-view"))
    shown = [(name, number(row[0]), number(row[2])) for name, row in rows]
    same(sorted(shown), sorted(expected))


def check_graph(tree_report):
    walk = """(function walk(path) {
      return [[[TOTAL, ...path.route].map((func) => profile.functions[func].name).join(";"), path.after],
              ...currentPaths().childrenOf(path).flatMap(walk)];
    })(currentPaths().root)"""
    same(sorted(browser.evaluate(walk)), stacks_of(report(tree_report)))


def numbers():
    open_page()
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
    labels = [row[4] for row in cells("#functions-view")]
    same(labels, sorted(labels))

    browser.evaluate("document.getElementById('metric').focus()")
    browser.press("c")
    rows = zip(names("#functions-view"), cells("#functions-view"))
    shown = {(name, row[5]): number(row[2]) for name, row in rows}
    for row in report("-functions"):
        assert (
            abs(shown.get((row["name"], row["object"] or ""), 0) - row["inclusive"]["cpu"])
            < 0.00051
        ), (row, shown)


def instructions_shown():
    """Each with the text of the source line above it."""
    source, found = "", []
    for row in cells("#disassembly-view"):
        if len(row) == 2:
            source = row[1]
        else:
            found.append((int(row[4], 16), row[5], number(row[0]), number(row[2]), source))
    return found


def instructions_of(name, *filters):
    found = []
    for row in report(*filters, "-disasm", name):
        if row["in_host"]:
            continue
        words = row["text"] + (f" <{row['operand']}>" if row["operand"] else "")
        values = [samples(row, flavour) for flavour in ("exclusive", "inclusive")]
        found.append((int(row["address"], 16), words, *values, f"{row['file']}:{row['line']}  "))
    return found


def check_instructions(name, *filters):
    of_host = of_all("#disassembly-view .code.faint", "parseInt(it.previousSibling.innerText, 16)")
    shown, expected = (  # a filter takes away the text's empty rows for branch targets
        sorted(
            row for row in rows if row[0] not in of_host and row[1:4] != ("<branch target>", 0, 0)
        )
        for rows in (instructions_shown(), instructions_of(name, *filters))
    )
    assert not set(of_host) & {row[0] for row in instructions_of(name, *filters)}
    same([each[:4] for each in shown], [each[:4] for each in expected])
    assert all(a[4].startswith(b[4]) for a, b in zip(shown, expected)), (shown, expected)
    assert any(each[3] for each in shown)
    return of_host


def disassembly():
    open_page(at="#view=disassembly")
    for name in ("main", "five"):
        choose(name)
        assert not check_instructions(name)
    assert "value = value * value + i;" in text("#disassembly-view")
    choose("spin")
    assert check_instructions("spin")
    assert text("#disassembly-view h2").startswith("spin, inlined in five in shares")

    choose("two")
    process = max(report("-processes")[1:], key=lambda row: samples(row, "exclusive"))["process"]
    browser.click(browser.point(f"#lane-names [title^='Select process {process},']"))
    check_instructions("two", "-process_select", str(process))

    open_page("-sources", "off", at="#view=disassembly")
    choose("five")
    same(browser.evaluate("profile.code"), [])
    assert "-sources off" in text("#disassembly-view")
    assert "value" not in browser.evaluate("JSON.stringify(profile.files)")


def much_code():
    """For 60 functions of 900 instructions, and one of 30,000 with a hot loop in its middle."""
    open_page(at="#view=disassembly")
    assert 45000 < browser.evaluate("firstInstructions().at(-1)") <= 50000
    choose("huge")
    shown = instructions_shown()
    assert len(shown) < 10000 and "only what is near" in text("#disassembly-view h2")
    (huge,) = report("-fsingle", "huge")
    same(sum(each[2] for each in shown), samples(huge, "exclusive"))
    labels = browser.evaluate("profile.code.map(({ label }) => label)")
    choose(next(name for i in range(10, 70) if (name := f"part{i}") not in labels))
    assert "lacks the machine code" in text("#disassembly-view")


def spots_shown(part):
    rows = f"[aria-label='{part}'] tr"
    link = "it.querySelector('button')?.title ?? null"
    return of_all(rows, f"[parseFloat(it.cells[0].textContent), {link}, it.innerText]")


def summary():
    """For a recording with a finding."""
    findings, spots = report("-findings"), report("-sort", "samples", "-hotspots")
    total = report("-functions")[0]["inclusive"]["samples"]
    open_page(at="")
    take_shot("summary")
    assert findings
    shown = spots_shown("Findings")
    same(len(shown), len(findings))
    for (percent, title, words), finding in zip(shown, findings):
        assert abs(percent - finding["percent"]) < 0.06
        assert finding["kind"] in words and finding["text"] in words, words
        same(title, "\n".join(filter(None, (finding["function"], finding["path"]))) or None)
    shown = spots_shown("Hot spots")
    same(len(shown), sum(100 * samples(spot, "exclusive") / total >= 0.5 for spot in spots[:10]))
    for (percent, title, words), spot in zip(shown, spots):
        assert abs(percent - 100 * samples(spot, "exclusive") / total) < 0.06
        same(title.split("\n")[0], spot["function"])
        assert not spot["line"] or f"{spot['file']}:{spot['line']}" in words, words
    for selector in ("[aria-label=Findings] td", "[aria-label='Hot spots'] td", "#graph-scroller"):
        assert is_in_sight(selector), selector

    for row, spot in enumerate(spots[: min(len(shown), 3)], 1):
        if spot["line"]:
            link = f"[aria-label='Hot spots'] tr:nth-child({row}) button"
            of(link, "it.scrollIntoView({ block: 'nearest' })")
            browser.click(browser.point(link))
            marked = "#source-view [aria-current=true]"
            assert is_in_sight(f"{marked} .code")
            same(number(text(f"{marked} td:nth-child(5)").strip("⋯")), spot["line"])
            go_back()
    browser.click(browser.point("#graph", 0.05, 18 * 1.5))
    assert is_in_sight("#details h2") and not is_in_sight("#summary-view")
    browser.press("0")
    assert is_in_sight("#summary-view")


def finding_link():
    """For a recording whose first finding has a line."""
    finding = report("-findings")[0]
    open_page(at="")
    of("[aria-label=Findings] button", "it.focus()")
    browser.press("Enter")
    same(text("#details h2"), finding["function"])
    same(number(text("#source-view [aria-current=true] td:nth-child(5)")), finding["line"])
    same(browser.evaluate("document.activeElement.id"), "source-view")


def stripped():
    """For a program without symbols."""
    open_page(at="")
    take_shot("stripped")
    assert "which is stripped; for their names, " in of("#summary-view", "it.innerText")
    assert is_in_sight("#summary-view .hint")


def zooming():
    open_page()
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
    go_back()
    assert text("#pointed").endswith("(100.00%) <Total>"), text("#pointed")

    colours = "['backgroundColor', 'color'].map((name) => getComputedStyle(document.body)[name])"
    for _ in range(2):
        paper, ink = (int(re.search(r"\d+", each)[0]) for each in browser.evaluate(colours))
        assert (ink - paper if browser.is_dark else paper - ink) > 180, (paper, ink)
        if hasattr(browser, "set_dark"):
            browser.set_dark(not browser.is_dark)


def timeline():
    open_page()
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


def waits():
    """The run is a deadlock of at least 1.5 s, with nothing to sample."""
    open_page("-sort", "sync-wait")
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
    open_page()
    threads = [samples(row, "exclusive") for row in report("-threads") if row["process"]]
    idlest = sorted(filter(None, threads), reverse=True)[256:]
    same(text("#lane-names :last-child"), f"{len(idlest)} more")
    browser.press("3")
    check_functions()
    browser.evaluate("document.querySelector('#lane-names button').focus()")
    browser.press("End", "Enter")
    assert text("#selected").startswith(f"samples: {sum(idlest):,} "), text("#selected")


def warnings():
    open_page()
    expected = report("-overview")["warnings"]
    assert expected
    same(text("#warnings"), "".join(f"Warning: {each}" for each in expected))
    browser.press("0", "2", "4", "5", "3")
    check_functions()
    same(browser.troubles(), [])
    assert browser.evaluate("fetch('data:,allowed').then(() => false, () => true)")
    captions = "".join(each.text or "" for each in open_picture().iter(f"{SVG}text"))
    assert all(each in "".join(of_all(".caption", "it.textContent")) for each in expected)
    assert all(each in captions for each in expected), captions


def comparison():
    open_page()
    (total, *_), spots = report("-functions"), report("-hotspots")
    (spot, *_) = browser.evaluate("profile.summary.hotspots")
    (row,) = (each for each in spots if each["line"] == spot["line"])
    share = samples(row["compared"][0], "exclusive") / samples(total["compared"][0], "exclusive")
    assert abs(spot["percent"] - 100 * share) < 1e-6, (spot, share)
    browser.press("3")
    shown = dict(zip(names("#functions-view"), cells("#functions-view")))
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
    title = open_picture().find(f".//*[@data-label='one']/{SVG}title").text
    assert re.fullmatch(r"one in \w+: \d+ → \d+; .* exceeds noise", title), title


def changes():
    """Outside Functions too, a change that the text marks is marked, and noise is faint."""
    look = "[it.textContent, it.matches('.worse, .better')]"

    def check(selector, is_significant):
        words, is_coloured = of(selector, look)
        same(("!" in words, is_coloured), (is_significant, is_significant))

    def change_of(table, name):
        return f"[aria-label{table}] tr:has([title='{name}']) td:nth-child(2)"

    open_page()
    check(change_of("^=Most", "spin"), True)
    choose("main")
    (main,) = report("-sort", "samples", "-csingle", "main")
    for row in main["callees"]:
        if row["name"] in ("one", "two", "five"):
            is_marked = row["compared"][0]["significant"]["attributed"]
            assert is_marked or row["name"] != "one"
            if is_marked == (row["name"] == "one"):  # a narrow verdict depends on the other rows
                check(change_of("=Callees", row["name"]), is_marked)
    choose("one")
    check(change_of("=Callers", "main"), True)
    browser.press("4")
    take_shot("changes")
    check("#source-view [aria-current=true] td:nth-child(6)", True)
    check("#source-view tbody td:nth-child(6)", False)


def ratios():
    open_page(at="#view=functions")
    headings = of_all("#functions-view th", "it.textContent")
    column = next(i for i, heading in enumerate(headings) if heading.startswith("ipc"))
    shown = dict(zip(names("#functions-view"), cells("#functions-view")))
    expected = {row["name"]: row["exclusive"]["ipc"] for row in report("-functions")}
    assert expected["spin"] > 0
    for name in ("spin", "<Total>"):
        assert abs(number(shown[name][column]) - expected[name]) < 0.00051, (shown, expected)
    open_page("-sort", "ipc", at="#view=summary")
    assert "spin" in text("[aria-label='Hot spots']")
    browser.press("3")
    browser.click(browser.point(f"#functions-view th:nth-child({column + 1}) button"))
    values = [number(row[column]) for row in cells("#functions-view")]
    same(values, sorted(values, reverse=True))


def hostile():
    name = r"""=1+1;</script><img src=x>]]><!--"a'&amp;\x1b[31m\x0anext""" + "\ufffd\uffff"
    open_page()
    browser.press("/", *"=1+1", "Enter", "4")
    same(text("#details h2"), name)
    for selector in ("#command", "#facts", "#source-view h2", "title"):
        assert all(part in text(selector) for part in name.split("'")), text(selector)
    assert "/* </script><img src=x> */" in text("#source-view")
    assert name.split("/")[-1][:15] in text("#lane-names"), text("#lane-names")
    browser.press("0")
    assert of("[aria-label='Hot spots'] button", "it.title").startswith(name)
    browser.press("3")
    same([row[4] for row in cells("#functions-view")], [name])
    same(browser.evaluate("[document.images.length, document.scripts.length]"), [0, 2])
    same(browser.troubles(), [])

    tags = {each.tag.removeprefix(SVG) for each in open_picture().iter()}
    same(tags, {"svg", "style", "script", "g", "rect", "text", "title"})
    assert text("[data-label^='=1+1'] title").startswith(name.replace("\uffff", r"\uffff"))


play({**vars(page_use_checks), **vars(page_wall_checks), **vars(picture_checks), **globals()})
