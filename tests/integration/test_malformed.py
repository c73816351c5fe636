"""A request that cannot be met gets an error, changes nothing, and the session goes on."""

from harness import TestCase
from harness.rsp import frame

HUGE = "f" * 16
MALFORMED = [
    "m", "m10", "m,1", "m10,zz", f"m1{HUGE},1", "m0,1", f"m{HUGE},{HUGE}", "x10",
    "M{sp},2:01", "M{sp},1:0102", "M{sp},1:0", "M{sp},1:zz", f"M{{sp}},{HUGE}:00",
    "X{sp},2:a", "X{sp},1:}}", "X{sp},2:a}}",
    "p", "pffff", f"p{HUGE}", "P0", "P0=", "P0=00", "Pffff=00", "G", "G0", "G00", "g0",
    "Hgp1.1", "Hgzz", "Tp1.1", "vCont;", "vCont;x", "vCont;c:p1.1", "vCont;Cff", "vCont;r1",
    "Z0", "Z0,0,1", "Z0,{sp}", f"Z2,{{sp}},{HUGE}", "Z0,{sp},1;Xff,00", "z0,zz,1",
    f"qCRC:0,{HUGE}", f"qSearch:memory:0;{HUGE};a", "qXfer:features:read:other.xml:0,10",
    "qXfer:auxv:read::zz", "qRcmd,6", "qRcmd,zz", "vAttach;zz", "vKill;1", "D;1", "QNonStop:2",
    "QPassSignals:zz", "qMemoryRegionInfo:zz", "qThreadStopInfo1", "p0;thread:",
]


class Malformed(TestCase):
    def setUp(self):
        self.stub = self.serve(self.build("echo.c"))

    def test_each_gets_an_error_and_changes_nothing(self):
        client = self.rsp(self.stub)
        sp = next(m.end for m in self.stub.target.maps() if m.path == "[stack]") - 64
        before = client.request("g"), client.read_memory(sp, 64)
        for packet in MALFORMED:
            self.assertRegex(client.request(packet.format(sp=f"{sp:x}")), r"^E(\d\d|\..+)$", packet)
        self.assertEqual((client.request("g"), client.read_memory(sp, 64)), before)

    def test_unknown_packets_get_the_empty_reply(self):
        client = self.rsp(self.stub)
        for packet in "", "\0", "\xff", "qNoSuchThing", "vMustReplyEmpty", "qCx", "Z9,0,1":
            self.assertEqual(client.request(packet), "", packet)

    def test_bad_checksum_and_resending(self):
        client = self.rsp(self.stub, handshake=False)
        client.send_raw("$k#00")
        self.assertEqual(client.ack(), "-")
        reply = client.request("?")
        client.send_raw("-")
        self.assertEqual(client.receive(), reply)
        client.handshake()
        client.send_raw("$k#00")
        self.assertRegex(client.receive(), "^E")
        self.assertRegex(client.request("?"), "^T05")

    def test_oversized_and_broken_frames(self):
        client = self.rsp(self.stub)
        client.send_raw(frame("k" + "0" * (4 << 20)))
        self.assertRegex(client.receive(), "^E")
        client.send_raw("noise\r\n$k, cut short")
        self.assertRegex(client.request("?"), "^T05")

    def test_a_huge_read_is_cut_to_the_limit(self):
        client = self.rsp(self.stub)
        stack = next(m for m in self.stub.target.maps() if m.path == "[stack]")
        reply = client.request(f"m{stack.start:x},{HUGE[1:]}")
        self.assertGreaterEqual(len(reply) // 2, stack.end - stack.start)
        self.assertLessEqual(len(reply) // 2, 1 << 20)
