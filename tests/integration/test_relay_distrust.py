"""A relay whose far end is a mock that sends what no dwstub would."""

import hashlib
import socket
import struct
import zlib

from harness import TestCase, escape, frame, needs, wait_until


def compressed(data, size=None):
    return f"{len(data) if size is None else size:x}:{escape(zlib.compress(data)[2:-4])}"


def briefing(records, size=None):
    return "%" + frame(f"Ahead:2,ff,p1.1,{compressed(records, size)}")[1:]


def description(contents):
    status = bytes(28) + struct.pack(">Q", len(contents)) + bytes(28)
    return "F1;" + status.hex() + escape(hashlib.sha256(contents).digest())


@needs("local")
class Distrust(TestCase):
    def connect(self):
        """The relay, its client, and the mock's end of the link."""
        with socket.create_server(("127.0.0.1", 0)) as listener:
            relay = self.spawn(self.machine.dwstub, "relay", "%s:%d" % listener.getsockname(),
                               env={"XDG_CACHE_HOME": str(self.tmp / "cache")}, cwd=self.tmp)
            listener.settimeout(60)
            far = self.rsp(listener.accept()[0], handshake=False)
        client = self.rsp(relay, handshake=False)
        client.ok("QStartNoAckMode")
        client.acks = far.acks = False
        self.answer(far, "QStartNoAckMode", "OK")
        client.send("qSupported")
        self.answer(far, "qSupported:dwstub-relay-1", "PacketSize=4000;dwstub-relay-1+")
        self.assertEqual(client.receive(), "PacketSize=4000")
        return relay, client, far

    def answer(self, far, request, reply):
        self.assertRegex(far.receive(), "^" + request)
        far.send(reply)

    def begin_read(self, client, far, contents):
        client.send(f"vFile:open:{b'../../outside'.hex()},0,0")
        self.answer(far, "vFile:openas:", description(contents))
        client.send(f"vFile:pread:{client.receive()[1:]},100,0")

    def files(self):
        return [path.parent for path in self.tmp.rglob("*") if path.is_file()]

    def test_one_host_cannot_change_what_another_is_served(self):
        _, client, far = self.connect()
        self.begin_read(client, far, b"genuine")
        self.answer(far, "vFile:piece:", "F" + compressed(b"forgery"))
        self.answer(far, "vFile:pread:", "F7;forgery")
        self.assertEqual(client.receive(), "F7;forgery")
        self.assertEqual(self.files(), [])

        _, client, far = self.connect()
        self.begin_read(client, far, b"genuine")
        self.answer(far, "vFile:piece:", "F" + compressed(b"genuine"))
        self.assertEqual(client.receive(), "F7;genuine")
        self.assertEqual(self.files(), [self.tmp / "cache/dwstub"])

    def test_malformed_and_oversized_input_ends_the_link(self):
        large = [briefing(b"1:%d%x:" % (i, 10 << 20) + bytes(10 << 20)) for i in range(4)]
        for sent, message in ((briefing(b"5:ab"), "malformed"),
                              (briefing(b"", 1 << 40), "too large"),
                              (briefing(b"1:a-", 5), "malformed"), ("".join(large), "too large"),
                              ("$OK#00", "damaged"), (frame("0" + "*~" * 700_000), "over 64 MiB")):
            with self.subTest(sent[:30]):
                relay, _, far = self.connect()
                far.send_raw(sent)
                far.link.shutdown(socket.SHUT_WR)
                self.assertEqual(relay.wait(), 1)
                relay.stderr.expect(message)

    def test_a_client_that_waits_for_a_slow_reply_hears_from_the_relay(self):
        """gdb would give up."""
        relay, client, far = self.connect()
        client.send("m0,1000")
        far.receive()
        far.send_raw("$")
        wait_until(lambda: far.send_raw("00") or relay.stdout.text.endswith("+"), "a sign of life")
