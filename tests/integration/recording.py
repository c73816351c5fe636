"""Records what a real client says to dwstub, so that a test can say any part of it again."""

import re
import select
import socket
from dataclasses import dataclass

from harness import Rsp
from harness.guest import background
from harness.rsp import MESSAGE


@dataclass
class Packet:
    text: str
    replies: int = 0  # How many of each came before the client's next packet.
    notifications: int = 0

    @property
    def resumes(self):
        return bool(re.match(r"vCont;[cCsSr]|[cCsS]", self.text))

    @property
    def only_reads(self):
        return bool(re.match(r"[gmpxjqT?]|vFile:|vCont\?", self.text))

    @property
    def is_dispensable(self):
        """Nothing that follows depends on it, but for gdb's read before a displaced step."""
        reads = r"[gmpxj]|vFile:|qXfer:|qMemoryRegionInfo|qModuleInfo"
        return bool(re.match(reads, self.text)) and not self.notifications


class Recorder:
    """Relays one client, which connects to .address, to the stub. .packets grows meanwhile."""

    def __init__(self, stub):
        self.packets = []
        listener = socket.create_server(("127.0.0.1", 0))
        self.address = "%s:%d" % listener.getsockname()
        background(self._relay, listener, stub.connect())

    def _relay(self, listener, server):
        with listener, server, listener.accept()[0] as client:
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            unparsed = {client: "", server: ""}
            while True:
                source = select.select([client, server], [], [])[0][0]
                if not (data := source.recv(1 << 16)):
                    return
                unparsed[source] += data.decode("latin-1")
                while match := MESSAGE.match(unparsed[source]):
                    unparsed[source] = unparsed[source][match.end():]
                    self._note(source is client, start=match[2], text=match[3])
                (server if source is client else client).sendall(data)

    def _note(self, is_from_client, start, text):
        if start and is_from_client:
            self.packets.append(Packet(text))
        elif start:
            self.packets[-1].replies += start == "$"
            self.packets[-1].notifications += start == "%"


def replay(client: Rsp, packets, awaits_last=True):
    """Sends each packet once dwstub has said as much as it had at that point of the recording."""
    client.acks = False
    for packet in packets:
        client.send(packet.text)
        if packet is packets[-1] and not awaits_last:
            return
        for _ in range(packet.replies):
            client.receive()
        for _ in range(packet.notifications):
            client.notification()
