"""Drives headless Chromium through its debugging pipe, with real mouse and key events."""

import base64
import fcntl
import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --disable-dev-shm-usage --remote-debugging-pipe
    --no-proxy-server --window-size=1400,900""".split()
NO_NETWORK = "--host-resolver-rules=MAP * ~NOTFOUND"
KEY_CODES = {"Backspace": 8, "Tab": 9, "Enter": 13, "Escape": 27, "ArrowUp": 38, "ArrowDown": 40}
NEXT_FRAME = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


def take_as_pipes(commands: int, replies: int) -> None:
    """Chromium reads descriptor 3 and writes 4."""
    for number, copy in enumerate(
        [fcntl.fcntl(end, fcntl.F_DUPFD, 5) for end in (commands, replies)]
    ):
        os.dup2(copy, 3 + number)
        os.close(copy)


class Browser:
    def __init__(self) -> None:
        self.home = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        (their_commands, commands), (replies, their_replies) = os.pipe(), os.pipe()
        as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
        self.process = subprocess.Popen(
            [
                "chromium",
                *FLAGS,
                NO_NETWORK,
                *as_root,
                f"--user-data-dir={self.home.name}",
                "about:blank",
            ],
            env={**os.environ, "HOME": self.home.name},
            stdout=subprocess.DEVNULL,
            stderr=(log := tempfile.TemporaryFile()),
            close_fds=False,
            preexec_fn=lambda: take_as_pipes(their_commands, their_replies),
        )
        os.close(their_commands)
        os.close(their_replies)
        self.log, self.commands, self.replies = log, open(commands, "wb"), replies
        self.unread = b""
        self.events: list[Any] = []
        self.session: dict[str, str] = {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")

    def __enter__(self) -> "Browser":
        return self

    def __exit__(self, *_: object) -> None:
        self.commands.close()  # which ends Chromium
        self.process.wait()
        os.close(self.replies)
        self.home.cleanup()

    def receive(self) -> Any:
        while b"\0" not in self.unread:
            if not (more := os.read(self.replies, 1 << 20)):
                self.log.seek(0)
                raise RuntimeError(f"Chromium ended: {self.log.read().decode()}")
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method: str, **parameters: object) -> Any:
        request = {"id": 1, "method": method, "params": parameters, **self.session}
        self.commands.write(json.dumps(request).encode() + b"\0")
        self.commands.flush()
        while "id" not in (reply := self.receive()):
            pass
        if "error" in reply:
            raise RuntimeError(f"{method}: {reply['error']}")
        return reply["result"]

    def evaluate(self, expression: str) -> Any:
        reply = self.call(
            "Runtime.evaluate", expression=expression, awaitPromise=True, returnByValue=True
        )
        if "exceptionDetails" in reply:
            raise RuntimeError(f"{expression}: {reply['result']['description']}")
        return reply["result"].get("value")

    def seen(self, method: str) -> list[Any]:
        return [event["params"] for event in self.events if event["method"] == method]

    def open(self, file: str) -> None:
        """Returns once the frame that shows it is drawn."""
        self.events.clear()
        self.call("Page.navigate", url=Path(file).resolve().as_uri())
        while not self.seen("Page.loadEventFired"):
            self.receive()
        self.evaluate(
            f"Promise.resolve(typeof started === 'object' && started).then(() => {NEXT_FRAME})"
        )

    def troubles(self) -> list[Any]:
        """Since opening: exceptions, breaches of the policy, and requests for anything else."""
        requests = self.seen("Network.requestWillBeSent")[1:]
        return self.seen("Runtime.exceptionThrown") + self.seen("Log.entryAdded") + requests

    def mouse(self, kind: str, x: float, y: float) -> None:
        self.call(
            "Input.dispatchMouseEvent", type=f"mouse{kind}", x=x, y=y, button="left", clickCount=1
        )

    def drag(self, start: tuple[float, float], end: tuple[float, float]) -> None:
        self.mouse("Pressed", *start)
        if start != end:
            self.mouse("Moved", *end)
        self.mouse("Released", *end)

    def click(self, point: tuple[float, float]) -> None:
        self.drag(point, point)

    def point(self, selector: str, across: float = 0.5, down: float = 8) -> tuple[float, float]:
        """A share of the element's width from its left, and some pixels below its top."""
        box = self.evaluate(
            f"document.querySelector({json.dumps(selector)}).getBoundingClientRect().toJSON()"
        )
        return box["left"] + across * box["width"], box["top"] + down

    def press(self, *keys: str) -> None:
        for key in keys:
            text = key if len(key) == 1 else "\r" if key == "Enter" else ""
            for kind in ("keyDown", "keyUp"):
                code = KEY_CODES.get(key, 0)
                self.call(
                    "Input.dispatchKeyEvent",
                    type=kind,
                    key=key,
                    text=text,
                    windowsVirtualKeyCode=code,
                )

    def set_colour_scheme(self, scheme: str) -> None:
        self.call(
            "Emulation.setEmulatedMedia",
            features=[{"name": "prefers-color-scheme", "value": scheme}],
        )
        self.evaluate(NEXT_FRAME)

    def screenshot(self) -> bytes:
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])
