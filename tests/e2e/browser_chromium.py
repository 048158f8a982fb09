"""Drives headless Chromium through its debugging pipe."""

import base64
import fcntl
import json
import os
import subprocess
from typing import Any

from browser import HEIGHT, NEXT_FRAME, Browser, Point

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --disable-dev-shm-usage --remote-debugging-pipe
    --no-proxy-server --window-size=1400,900""".split()
NO_NETWORK = "--host-resolver-rules=MAP * ~NOTFOUND"
KEY_CODES = {"Backspace": 8, "Tab": 9, "Enter": 13, "Escape": 27, "ArrowUp": 38, "ArrowDown": 40}


def take_as_pipes(commands: int, replies: int) -> None:
    """Chromium reads descriptor 3 and writes 4."""
    for number, copy in enumerate(
        [fcntl.fcntl(end, fcntl.F_DUPFD, 5) for end in (commands, replies)]
    ):
        os.dup2(copy, 3 + number)
        os.close(copy)


class Chromium(Browser):
    is_dark = False

    def __init__(self) -> None:
        super().__init__()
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
            stderr=self.log,
            close_fds=False,
            preexec_fn=lambda: take_as_pipes(their_commands, their_replies),
        )
        os.close(their_commands)
        os.close(their_replies)
        self.commands, self.replies = open(commands, "wb"), replies
        self.unread = b""
        self.session: dict[str, str] = {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")

    def end(self) -> None:
        self.commands.close()  # which ends Chromium
        self.process.wait()
        os.close(self.replies)

    def receive(self) -> Any:
        while b"\0" not in self.unread:
            if not (more := os.read(self.replies, 1 << 20)):
                raise self.death()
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

    def load(self, address: str) -> None:
        before = len(self.seen("Page.loadEventFired"))
        self.call("Page.navigate", url=address)
        while len(self.seen("Page.loadEventFired")) == before:
            self.receive()

    def troubles(self) -> list[Any]:
        requests = self.seen("Network.requestWillBeSent")[1:]
        return self.seen("Runtime.exceptionThrown") + self.seen("Log.entryAdded") + requests

    def mouse(self, kind: str, x: float, y: float) -> None:
        self.call(
            "Input.dispatchMouseEvent", type=f"mouse{kind}", x=x, y=y, button="left", clickCount=1
        )

    def drag(self, start: Point, end: Point) -> None:
        self.mouse("Pressed", *start)
        if start != end:
            self.mouse("Moved", *end)
        self.mouse("Released", *end)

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

    def set_width(self, width: int) -> None:
        self.call(
            "Emulation.setDeviceMetricsOverride",
            width=width,
            height=HEIGHT,
            deviceScaleFactor=1,
            mobile=False,
        )

    def set_dark(self, is_dark: bool) -> None:
        self.is_dark = is_dark
        self.call(
            "Emulation.setEmulatedMedia",
            features=[{"name": "prefers-color-scheme", "value": "dark" if is_dark else "light"}],
        )
        self.evaluate(NEXT_FRAME)

    def screenshot(self) -> bytes:
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])
