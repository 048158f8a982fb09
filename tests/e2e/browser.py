"""What a test does with a headless browser: real mouse and key events, and a look at the page.

browser_chromium.py and browser_firefox.py each speak one browser's protocol.
"""

import json
import tempfile
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

NEXT_FRAME = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"
WIDTHS = (700, 900, 1400)
HEIGHT = 800

Point = tuple[float, float]


class Browser(ABC):
    is_dark: bool

    def __init__(self) -> None:
        self.home = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self.log = tempfile.TemporaryFile()
        self.events: list[Any] = []

    def __enter__(self) -> "Browser":
        return self

    def __exit__(self, *_: object) -> None:
        self.end()
        self.home.cleanup()

    @abstractmethod
    def end(self) -> None:
        """Returns once the browser has ended."""

    @abstractmethod
    def evaluate(self, expression: str) -> Any:
        """Its value as JSON would carry it. A promise is awaited."""

    @abstractmethod
    def load(self, address: str) -> None:
        """Returns after the load event."""

    @abstractmethod
    def troubles(self) -> list[Any]:
        """Since opening: exceptions, breaches of the policy, and requests for anything else."""

    @abstractmethod
    def drag(self, start: Point, end: Point) -> None:
        pass

    @abstractmethod
    def press(self, *keys: str) -> None:
        """Each is a character, or a name such as Enter."""

    @abstractmethod
    def set_width(self, width: int) -> None:
        """The page may not have followed yet."""

    @abstractmethod
    def screenshot(self) -> bytes:
        pass

    def death(self) -> RuntimeError:
        self.log.seek(0)
        return RuntimeError(f"{type(self).__name__} ended: {self.log.read().decode()}")

    def seen(self, method: str) -> list[Any]:
        return [event["params"] for event in self.events if event["method"] == method]

    def open(self, file: str, fragment: str = "") -> None:
        """Returns once the frame that shows it is drawn."""
        self.load("about:blank")  # or else a new fragment would not load the file again
        self.events.clear()
        self.load(Path(file).resolve().as_uri() + fragment)
        self.evaluate(
            f"Promise.resolve(typeof started === 'object' && started).then(() => {NEXT_FRAME})"
        )

    def resize(self, width: int) -> None:
        self.set_width(width)
        while self.evaluate(f"{NEXT_FRAME}.then(() => innerWidth)") != width:
            pass
        self.evaluate(NEXT_FRAME)

    def click(self, point: Point) -> None:
        self.drag(point, point)

    def box(self, selector: str) -> Any:
        return self.evaluate(
            f"document.querySelector({json.dumps(selector)}).getBoundingClientRect().toJSON()"
        )

    def point(self, selector: str, across: float = 0.5, down: float = 8) -> Point:
        """A share of the element's width from its left, and some pixels below its top."""
        box = self.box(selector)
        return box["left"] + across * box["width"], box["top"] + down
