"""What the page's scenes share: the analyzer, the browser in hand, and the loop that plays them.

PAGE_BROWSERS and PAGE_WIDTHS, lists with commas, narrow a run. If PAGE_SHOTS names a folder, the
screenshots that scenes take go there.
"""

import functools
import json
import os
import re
import subprocess
import sys
import traceback
from pathlib import Path

from browser import WIDTHS
from browser_chromium import Chromium
from browser_firefox import Firefox

SCENES, *ARGUMENTS = sys.argv[1:]
BROWSERS = {"chromium": Chromium, "firefox": Firefox}


class Stage:
    """Stands for the browser in hand."""

    def __getattr__(self, name):
        return getattr(self.current, name)


browser = Stage()


@functools.cache
def analyzer(*commands):
    settings = [each for each in ARGUMENTS if not each.endswith(".er")]
    experiments = [each for each in ARGUMENTS if each.endswith(".er")]
    return subprocess.check_output(["analyzer", *settings, *commands, *experiments])


def report(*commands):
    (rows,) = json.loads(analyzer("-json", *commands)).values()
    return rows


@functools.cache
def export(kind, *settings):
    file = f"out{export.cache_info().currsize}.{kind}"
    analyzer("-sort", "samples", *settings, "-export", kind, file)
    return file


def open_page(*settings, at="#view=flame"):
    browser.open(export("html", *settings), at)


def same(shown, expected):
    assert shown == expected, f"\nshown:    {shown}\nexpected: {expected}"


def of(selector, expression):
    """The expression's value, where `it` is the first element that the selector finds."""
    found = f"document.querySelector({json.dumps(selector)})"
    return browser.evaluate(f"((it) => {expression})({found})")


def of_all(selector, expression):
    found = f"[...document.querySelectorAll({json.dumps(selector)})]"
    return browser.evaluate(f"{found}.map((it) => {expression})")


def text(selector):
    return of(selector, "it.textContent")


def cells(selector):
    return of_all(f"{selector} tbody tr", "[...it.cells].map((cell) => cell.textContent)")


def names(selector):
    """The full names of a table's functions."""
    return of_all(f"{selector} td button", "it.title")


def is_in_sight(selector):
    """Whether its left end, at half its height, is what a click there would hit."""
    hit = """{
      const { left, top, height } = it?.getBoundingClientRect() ?? {};
      return Boolean(height) && it.contains(document.elementFromPoint(left + 6, top + height / 2));
    }"""
    return of(selector, hit)


def number(shown):
    return float(re.sub(r"[,! s]", "", shown) or 0)


def samples(row, flavour):
    return row[flavour]["samples"]


def stacks_of(rows):
    """The samples of each path of a tree report that has any."""
    stack, found = [], []
    for row in rows:
        stack[row["depth"] :] = [row["name"]]
        found.append(
            [";".join(stack), samples(row, "inclusive" if "inclusive" in row else "exclusive")]
        )
    return sorted(each for each in found if each[1])


def choose(name):
    browser.press("/", *f"/^{name}$/", "Enter")
    same(text("#details h2"), name)


def type_time(end, seconds):
    of(f"#{end}", "(it.focus(), it.select())")
    browser.press(*str(seconds), "Enter")


def go_back():
    browser.evaluate("new Promise((done) => { onpopstate = () => done(); history.back(); })")


def take_shot(name):
    if folder := os.environ.get("PAGE_SHOTS"):
        file = f"{name}-{type(browser.current).__name__}-{browser.width}.png"
        Path(folder, file).write_bytes(browser.screenshot())


def play(scenes):
    """Each scene that was asked for, in each browser and at each width. Exits with 1 if any fail."""
    widths = [int(each) for each in os.environ.get("PAGE_WIDTHS", "").split(",") if each]
    failures = []
    for kind in os.environ.get("PAGE_BROWSERS", ",".join(BROWSERS)).split(","):
        with BROWSERS[kind]() as browser.current:
            for browser.width in widths or WIDTHS:
                for scene in SCENES.split(","):
                    try:
                        browser.resize(browser.width)
                        scenes[scene]()
                        same(browser.troubles(), [])
                    except Exception:
                        traceback.print_exc()
                        failures.append(f"FAILED: {scene} in {kind} at {browser.width} pixels")
    sys.exit("\n".join(failures) or 0)
