"""A reader written from stacktally-experiment(5) alone. Prints each leaf's weights as JSON."""
import collections
import json
import pathlib
import struct
import sys


class Fields:
    def __init__(self, data):
        self.data, self.at = data, 0

    def take(self, size):
        self.at += size
        return self.data[self.at - size:self.at]

    def number(self):
        value = shift = 0
        while True:
            byte = self.take(1)[0]
            value |= (byte & 127) << shift
            shift += 7
            if byte < 128:
                return value

    def added_to(self, base):
        n = self.number()
        return (base + (-(n + 1) // 2 if n % 2 else n // 2)) % 2**64

    def string(self):
        return self.take(self.number())


def blocks(data, wanted_kind):
    for offset in range(0, len(data), 4096):
        magic, kind, _, unit, used, checksum = struct.unpack_from("<4s5I", data, offset)
        if (magic, unit, kind) != (b"STKB", offset // 4096, wanted_kind):
            continue
        block = Fields(data[offset + 24:offset + 24 + used])
        digest = 2166136261
        for byte in data[offset:offset + 16] + block.data:
            digest = (digest ^ byte) * 16777619 % 2**32
        assert digest == checksum
        records = []
        while block.at < used:
            records.append((block.take(1)[0], Fields(block.string())))
        yield records


def mappings(data):
    by_serial = {fields.number(): (kind, fields) for records in blocks(data, 1) for kind, fields in records}
    for _, (kind, fields) in sorted(by_serial.items()):
        if kind == 2:
            time, _, _, start, size, bias, _, _ = (fields.number() for _ in range(8))
            fields.string()
            yield time, range(start, start + size), bias, pathlib.Path(fields.string().decode()).name


def samples(data):
    for records in blocks(data, 2):
        time, stack, weights = 0, [], collections.Counter()
        for fields in (fields for kind, fields in records if kind == 17):
            flags, metric, time = fields.number(), fields.number(), fields.added_to(time)
            stack = stack[:fields.number()]
            for _ in range(fields.number()):
                stack.append(fields.added_to(stack[-1] if stack else 0))
            if flags & 4:
                weights[metric] = fields.number()
            yield time, metric, weights[metric], fields.added_to(stack[-1]) if flags & 8 else stack[-1] - 1


experiment = pathlib.Path(sys.argv[1])
metrics = json.loads((experiment / "manifest.json").read_text())["metrics"]
leaves = collections.defaultdict(collections.Counter)
for stream in (experiment / "streams").glob("*.stream"):
    data = stream.read_bytes()
    known = list(mappings(data))
    for time, metric, weight, pc in samples(data):
        *_, bias, name = [m for m in known if m[0] <= time and pc in m[1]][-1]
        scale = 1e-9 if metrics[metric]["unit"] == "nanoseconds" else 1
        leaves[f"{name} {pc - bias:#x}"].update({"samples": 1, metrics[metric]["name"]: weight * scale})
print(json.dumps(leaves))
