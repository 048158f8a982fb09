"""Drives headless Firefox by WebDriver BiDi, which is JSON over a WebSocket on loopback."""

import atexit
import base64
import json
import os
import socket
import struct
import subprocess
import time
from pathlib import Path
from typing import Any

from browser import HEIGHT, Browser, Point

PREFERENCES = {
    # It can look up no name, and the services that would ask for one are off.
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "browser.region.network.url": "",
    "browser.newtabpage.enabled": False,
    "browser.safebrowsing.downloads.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "dom.push.connection.enabled": False,
    "extensions.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    # It cannot change the scheme while it runs, so it takes the one that Chromium does not.
    "layout.css.prefers-color-scheme.content-override": 0,
    # A script presses keys faster than the limit on changes of the address allows.
    "dom.navigation.navigationRateLimit.count": 0,
    "dom.ipc.processPrelaunch.enabled": False,
}
KEYS = {
    "Backspace": "\ue003",
    "Tab": "\ue004",
    "Enter": "\ue006",
    "Escape": "\ue00c",
    "End": "\ue010",
    "ArrowLeft": "\ue012",
    "ArrowUp": "\ue013",
    "ArrowRight": "\ue014",
    "ArrowDown": "\ue015",
}
MASK = 1  # a client must mask what it sends, and Firefox takes zeros for no mask


class WebSocket:
    """As much of RFC 6455 as Firefox's server uses: each message is one frame of text."""

    def __init__(self, port: int, path: str) -> None:
        self.socket = socket.create_connection(("127.0.0.1", port))
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.reader = self.socket.makefile("rb")
        self.socket.sendall(
            f"GET {path} HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\nUpgrade: websocket\r\n"
            "Connection: Upgrade\r\nSec-WebSocket-Version: 13\r\n"
            f"Sec-WebSocket-Key: {base64.b64encode(bytes(16)).decode()}\r\n\r\n".encode()
        )
        while self.reader.readline().strip():
            pass

    def send(self, text: bytes) -> None:
        size = len(text)
        length = bytes([0x80 | size]) if size < 126 else struct.pack("!BH", 0x80 | 126, size)
        masked = bytes(byte ^ MASK for byte in text)
        self.socket.sendall(b"\x81" + length + bytes([MASK] * 4) + masked)

    def receive(self) -> bytes:
        """Empty once the other side has closed."""
        head = self.reader.read(2)
        if head[:1] != b"\x81":
            return b""
        longer = self.reader.read({126: 2, 127: 8}.get(head[1], 0))
        return self.reader.read(int.from_bytes(longer or head[1:], "big"))


class Firefox(Browser):
    is_dark = True

    def __init__(self) -> None:
        super().__init__()
        home = Path(self.home.name)
        (home / "user.js").write_text(
            "".join(f"user_pref({json.dumps(each)[1:-1]});\n" for each in PREFERENCES.items())
        )
        environment = {name: value for name, value in os.environ.items() if "XDG_" not in name}
        self.process = subprocess.Popen(
            ["firefox-esr", "--headless", "--profile", str(home), "--remote-debugging-port=0"],
            # With this, Firefox aborts rather than connect to anything but loopback.
            env={**environment, "HOME": str(home), "MOZ_DISABLE_NONLOCAL_CONNECTIONS": "1"},
            stdout=self.log,
            stderr=self.log,
        )
        atexit.register(self.end)  # unlike a pipe's, the end of a socket does not end it
        server = home / "WebDriverBiDiServer.json"
        while not (server.exists() and server.read_text().rstrip().endswith("}")):
            if self.process.poll() is not None:
                raise self.death()
            time.sleep(0.05)
        self.link = WebSocket(json.loads(server.read_text())["ws_port"], "/session")
        self.call("session.new", capabilities={})
        self.context = self.call("browsingContext.create", type="tab")["context"]
        self.call(
            "session.subscribe",
            events=["log.entryAdded", "network.beforeRequestSent"],
            contexts=[self.context],
        )

    def end(self) -> None:
        self.process.kill()  # its other processes follow, and the profile is thrown away
        self.process.wait()

    def call(self, method: str, **parameters: object) -> Any:
        self.link.send(json.dumps({"id": 1, "method": method, "params": parameters}).encode())
        while text := self.link.receive():
            message = json.loads(text)
            if message["type"] == "error":
                raise RuntimeError(f"{method}: {message['message']}")
            if message["type"] == "success":
                return message["result"]
            self.events.append(message)
        raise self.death()

    def evaluate(self, expression: str) -> Any:
        reply = self.call(
            "script.evaluate",
            expression=f"(async () => JSON.stringify((await ({expression})) ?? null))()",
            target={"context": self.context},
            awaitPromise=True,
        )
        if "exceptionDetails" in reply:
            raise RuntimeError(f"{expression}: {reply['exceptionDetails']['text']}")
        return json.loads(reply["result"].get("value", "null"))

    def load(self, address: str) -> None:
        self.call("browsingContext.navigate", context=self.context, url=address, wait="complete")

    def troubles(self) -> list[Any]:
        requests = [each["request"]["url"] for each in self.seen("network.beforeRequestSent")]
        # It fetches the arrows of its own number fields from a data: address.
        foreign = [url for url in requests if not url.startswith(("file:", "data:font/"))]
        return self.seen("log.entryAdded") + foreign

    def act(self, device: str, actions: list[dict[str, object]]) -> None:
        source = {"type": device, "id": device, "actions": actions}
        self.call("input.performActions", context=self.context, actions=[source])

    def drag(self, start: Point, end: Point) -> None:
        there, away = ({"type": "pointerMove", "x": x, "y": y} for x, y in (start, end))
        down, up = ({"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp"))
        self.act("pointer", [there, down, up] if start == end else [there, down, away, up])
        self.call("input.releaseActions", context=self.context)  # so no click counts as a second

    def press(self, *keys: str) -> None:
        values = [KEYS.get(key, key) for key in keys]
        self.act(
            "key", [{"type": kind, "value": v} for v in values for kind in ("keyDown", "keyUp")]
        )

    def set_width(self, width: int) -> None:
        self.call(
            "browsingContext.setViewport",
            context=self.context,
            viewport={"width": width, "height": HEIGHT},
        )

    def screenshot(self) -> bytes:
        reply = self.call("browsingContext.captureScreenshot", context=self.context)
        return base64.b64decode(reply["data"])
