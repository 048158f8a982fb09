"""Scenes for page_checks.py on the metric wall.

Unless one says otherwise, they need a recording of tests/programs/page/states.c.
"""

from xml.etree import ElementTree

from page_stage import (
    analyzer,
    browser,
    cells,
    choose,
    export,
    is_in_sight,
    names,
    number,
    of,
    of_all,
    open_page,
    report,
    same,
    take_shot,
    text,
    type_time,
)
from picture_checks import SVG

ROUNDING = 0.00051


def inclusive(rows, name, metric="wall"):
    return sum(row["inclusive"][metric] for row in rows if row["name"] == name)


def check_table(*filters, metric="wall", hides_idle=False):
    rows = report(*filters, "-functions")
    shown = dict(zip(names("#functions-view"), cells("#functions-view")))
    idle = inclusive(rows, "<Idle>", metric)
    expected = {"<Total>": inclusive(rows, "<Total>", metric) - hides_idle * idle}
    expected["<Idle>"] = 0 if hides_idle else idle
    expected.update({name: inclusive(rows, name, metric) for name in ("main", "rest", "contend")})
    for name, seconds in expected.items():
        value = number(shown[name][2]) if name in shown else 0
        assert abs(value - seconds) < ROUNDING, (name, value, seconds)
    if metric == "wall":
        assert filters or idle > 0
        assert abs(number(text("#idle-total").strip("()")) - idle) < ROUNDING


def wall_totals():
    open_page("-sort", "wall", at="#view=functions")
    check_table(hides_idle=True)
    browser.click(browser.point("#idle"))
    check_table()


def wall_numbers():
    wall_totals()
    for metric, at in (("wall", "&idle=1"), ("wall-blocked", "")):
        open_page("-sort", metric, at=f"#view=functions{at}")
        for start, end in ((0.25, 0.45), (0.6, 0.7)):
            type_time("from", start)
            type_time("until", end)
            span = "-".join(of(f"#{each}", "it.value") for each in ("from", "until"))
            check_table("-time", span, metric=metric)
    assert not is_in_sight("#idle-choice")


# Chromium warns of a canvas that is read more than once, so a copy is read.
PIXELS = """((canvas, ...area) => {
  const copy = element("canvas", { width: canvas.width, height: canvas.height }).getContext("2d");
  copy.drawImage(canvas, 0, 0);
  return [...copy.getImageData(...area).data];
})"""


def box_colour(name):
    return browser.evaluate(
        f"""(() => {{
      const layout = currentLayout();
      const box = layout.rows.flat().find(({{ func }}) => profile.functions[func].name === "{name}");
      const [x, y] = [layout.leftOf(box) + 1.5, box.depth * ROW_HEIGHT + 5];
      return {PIXELS}(graphCanvas(), x, y, 1, 1);
    }})()"""
    )


def wall_colours():
    open_page("-sort", "wall", at="#view=flame&lanes=0")
    take_shot("wall")
    (red, _, blue, _), (warm, _, cold, _) = box_colour("rest"), box_colour("compute")
    assert blue > red + 40 and warm > cold + 40
    same(text("#legend"), "runningwaiting for a CPUblocked")
    choose("rest")
    take_shot("wall-chosen")
    browser.press("4")
    assert "usleep(300000);" in text("#source-view [aria-current=true]")
    browser.press("5")
    assert "usleep" in text("#disassembly-view table")


def lane_states(lane):
    """The states that are drawn at the bottom of the lane, and each one's share of the width."""
    return browser.evaluate(
        f"""(() => {{
      const canvas = byId("activity");
      const y = ({lane} + 1) * laneHeight() - 2;
      const data = {PIXELS}(canvas, 0, y, canvas.width, 1);
      const shares = {{}};
      for (let i = 0; i < data.length; i += 4) {{
        const hex = data.slice(i, i + 3).map((part) => part.toString(16).padStart(2, "0"));
        const name = STATE_NAMES[theme().states.indexOf("#" + hex.join(""))];
        if (name) shares[name] = (shares[name] ?? 0) + 1 / canvas.width;
      }}
      return shares;
    }})()"""
    )


def wall_lanes():
    """With 300 idle threads."""
    open_page("-sort", "cpu")
    lanes = of_all("#lane-names button", "it.textContent")
    # On a busy machine, starting may hold a few of them up for long enough to get a lane.
    count, word = lanes[-1].split()
    assert word == "idle" and 200 < int(count) <= 303 - len(lanes), lanes
    assert is_in_sight("#states") and not of("html", "it.scrollWidth > it.clientWidth")
    seconds = float(of("#until", "it.value"))
    main = lane_states(0)
    assert "running" in main, main
    assert main["blocked"] * seconds > 0.5, (main, seconds)
    assert 0.1 < lane_states(lanes.index("1:302 states"))["blocked"] * seconds < seconds - 0.3
    assert lane_states(len(lanes) - 1)["idle"] * seconds > 0.5
    open_page("-sort", "samples")
    assert not is_in_sight("#states") and not lane_states(0)


def wall_crowd():
    """For over 256 threads that are not idle. Those that were only blocked are among them."""
    wall_totals()
    lanes = [each.split() for each in of_all("#lane-names button", "it.textContent")]
    same([word for _, word in lanes[256:]], ["more", "idle"])
    threads = sum(1 for row in report("-threads") if row["process"])
    same(256 + sum(int(count) for count, _ in lanes[256:]), threads)


def wall_picture():
    rows = report("-functions")
    idle = inclusive(rows, "<Idle>")
    picture = ElementTree.parse(export("svg", "-sort", "wall"))
    boxes = {each.get("data-label"): each for each in picture.iter(f"{SVG}g")}
    assert "await_work" not in boxes or inclusive(rows, "await_work", "cpu") > 0
    assert f"{inclusive(rows, '<Total>') - idle:.3f} s" in boxes["<Total>"][0].text
    assert f"Idle: {idle:.3f} s is left out" in "".join(picture.getroot().itertext())
    assert boxes["rest"][1].get("fill").startswith("hsl(205,")
    assert boxes["compute"][1].get("fill").startswith("hsl(38,")
    assert b"await_work" in analyzer("-sort", "wall", "-focus", "^<Idle>$", "-export", "svg", "-")


def wall_first():
    """For a program that only sleeps."""
    for settings, metric in (((), "wall"), (("-sort", "cpu"), "cpu")):
        analyzer(*settings, "-export", "html", f"{metric}.html")
        browser.open(f"{metric}.html")
        same(of("#metric", "it.selectedOptions[0].text"), metric)
        assert "cpu of each line" in text("#summary-view") or "none here" in text("#summary-view")
        assert not is_in_sight("#summary-scope")


def wall_missing():
    """For a comparison in which only the second experiment has wall."""
    open_page("-sort", "wall")
    assert "without.er did not record wall" in text("#warnings")
    assert "0.000 s → " in text("#selected") and not is_in_sight("#states")
