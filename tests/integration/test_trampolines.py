"""Generated code, run on the machine's own processor by tests/trampolines."""

from harness import TestCase
from harness.paths import BUILD


class Generated(TestCase):
    def check(self, name):
        self.run_program(BUILD / "tests/trampolines/run", name)

    def test_bytecode_does_what_the_interpreter_does(self):
        self.check("bytecode")

    def test_addresses_are_folded(self):
        self.check("folding")

    def test_unfit_bytecode_is_refused(self):
        self.check("refusals")

    def test_memory_atomics_and_system_calls(self):
        self.check("operations")

    def test_saved_registers_are_the_programs(self):
        self.check("saved_registers")

    def test_undoing_and_unwinding_at_every_instruction(self):
        self.check("undo")

    def test_returning_for_a_function(self):
        self.check("return")

    def test_a_waiting_thread_is_seen_and_taken_out(self):
        self.check("waiting")

    def test_what_is_out_of_reach_is_refused(self):
        self.check("reach")

    def test_an_errand_goes_home_alone(self):
        self.check("errand")
