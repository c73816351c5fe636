"""A client of the remote serial protocol. Packets are str, one character a byte (Latin-1)."""

import re
import socket
import struct
from collections import deque

from .process import Process
from .waiting import TIMEOUT

MESSAGE = re.compile(r"([+-])|([$%])([^#]*)#(..)", re.DOTALL)
RUN_LENGTH_BIAS = 29
GDB_FEATURES = "multiprocess+;swbreak+;hwbreak+;xmlRegisters=i386,arm"


def checksum(payload):
    return "%02x" % (sum(payload.encode("latin-1")) % 256)


def frame(payload):
    return f"${payload}#{checksum(payload)}"


def escape(data):
    """Bytes, as the binary part of a packet."""
    return re.sub(r"[#$}*]", lambda m: "}" + chr(ord(m[0]) ^ 0x20), data.decode("latin-1"))


def unescape(text):
    """The bytes in the binary part of a reply."""
    return re.sub(r"(?s)}(.)", lambda m: chr(ord(m[1]) ^ 0x20), text).encode("latin-1")


def expand_runs(text):
    def expand(match):
        return match[1] * (1 + sum(ord(count) - RUN_LENGTH_BIAS for count in match[2][1::2]))

    return re.sub(r"(?s)(.)((?:\*.)+)", expand, text) if "*" in text else text


def stop_fields(reply):
    """A T reply's fields by name, and its signal as the number "signal"."""
    assert reply.startswith("T"), f"not a stop with fields: {reply!r}"
    pairs = (field.partition(":") for field in reply[3:].split(";") if field)
    return {"signal": int(reply[1:3], 16)} | {name: value for name, _, value in pairs}


class Rsp:
    """Speaks over a socket, or over a Process's stdin and stdout."""

    def __init__(self, link):
        self.link = link
        self.acks = True
        self.features = {}
        self.log = deque(maxlen=40)  # Shown when a test fails.
        self._input = ""
        self._queues = {"ack": deque(), "$": deque(), "%": deque()}

    def send_raw(self, data):
        data = data.encode("latin-1") if isinstance(data, str) else data
        self.log.append(f"-> {data[:200]!r}")
        if isinstance(self.link, Process):
            self.link.send(data)
        else:
            self.link.sendall(data)

    def _read(self, timeout):
        if isinstance(self.link, Process):
            return self.link.stdout.read_some(timeout)
        self.link.settimeout(timeout)
        return self.link.recv(1 << 20)

    def _next(self, kind, timeout):
        while not self._queues[kind]:
            if match := MESSAGE.match(self._input):
                self._input = self._input[match.end():]
                self._sort(*match.groups())
            elif data := self._read(timeout):
                self._input += data.decode("latin-1")
                assert self._input[0] in "+-$%", f"stray bytes: {self._input[:200]!r}"
            else:
                raise ConnectionError("dwstub closed the connection")
        return self._queues[kind].popleft()

    def _sort(self, ack, start, payload, digits):
        if ack:
            self._queues["ack"].append(ack)
            return
        self.log.append(f"<- {(start + payload)[:200]!r}")
        assert digits.lower() == checksum(payload), f"bad checksum on {payload[:200]!r}"
        self._queues[start].append(expand_runs(payload))

    def ack(self, timeout=TIMEOUT):
        """The next "+" or "-"."""
        return self._next("ack", timeout)

    def send(self, payload):
        self.send_raw(frame(payload))
        if self.acks:
            assert self.ack() == "+", f"{payload[:200]!r} was refused"

    def receive(self, timeout=TIMEOUT):
        """The next packet, with runs expanded and escapes left in."""
        payload = self._next("$", timeout)
        if self.acks:
            try:
                self.send_raw("+")
            except ConnectionError:
                pass  # It was dwstub's last word.
        return payload

    def notification(self, timeout=TIMEOUT):
        """The next notification, such as "Stop:T05..."."""
        return self._next("%", timeout)

    def request(self, payload):
        self.send(payload)
        return self.receive()

    def ok(self, payload):
        reply = self.request(payload)
        assert reply == "OK", f"{payload[:200]!r} got {reply[:200]!r}"

    def interrupt(self):
        self.send_raw("\x03")

    def handshake(self, features=GDB_FEATURES):
        """Opens as gdb does, and turns acks off. Fills in self.features."""
        for feature in self.request(f"qSupported:{features}").split(";"):
            name, equals, value = feature.partition("=")
            self.features[name if equals else name[:-1]] = value if equals else name[-1] == "+"
        self.ok("QStartNoAckMode")
        self.acks = False

    def read_memory(self, address, size):
        reply = self.request(f"m{address:x},{size:x}")
        assert len(reply) == 2 * size, f"reading {address:#x} got {reply[:200]!r}"
        return bytes.fromhex(reply)

    def xfer(self, name, annex=""):
        """A whole qXfer object."""
        data = b""
        while True:
            reply = self.request(f"qXfer:{name}:read:{annex}:{len(data):x},10000")
            assert reply[:1] in ("m", "l"), f"qXfer:{name} got {reply!r}"
            data += unescape(reply[1:])
            if reply[0] == "l":
                return data

    def monitor(self, command):
        """What a monitor command prints, whether or not it succeeds."""
        output = b""
        reply = self.request("qRcmd," + command.encode().hex())
        while reply.startswith("O") and reply != "OK":
            output += bytes.fromhex(reply[1:])
            reply = self.receive()
        if reply != "OK" and not reply.startswith("E"):
            output += bytes.fromhex(reply)
        return output.decode()

    def close(self):
        if isinstance(self.link, Process):
            self.link.close_stdin()
        else:
            self.link.close()

    def reset(self):
        """Ends a TCP connection with RST."""
        self.link.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.link.close()
