from harness import TestCase
import os
class T(TestCase):
    def test_w(self):
        p = self.build("arm_data.c")
        s = self.spawn("sh", "-c", 'ulimit -c unlimited; cd /tmp; "$0" 127.0.0.1:0 "$1"; cp core* "$2/core"', self.machine.dwstub, p, self.tmp, kind=__import__("harness").Stub)
        c = self.rsp(s)
        for z in "Z2,40203c,4","Z2,402048,4": print(c.request(z))
        c.send("Z2,402053,7")
        s.wait(10)
        print(self.run_program(os.environ["DWSTUB_NATIVE"], "stack", "--locals", "--max-frames=6", "--core", self.tmp/"core", "--exe", self.machine.dwstub, "--sysroot", self.machine.kit/"root", local=True, status=None).stdout[:1800])
        self.fail()
