/* tests/trampolines/run NAME: runs one test, and aborts if it fails. */
#include <stdio.h>

#include "tests/trampolines/rig.h"

static const struct {
    const char *name;
    void (*run)(void);
} tests[] = {
    { "bytecode", test_bytecode },
    { "folding", test_folding },
    { "refusals", test_refusals },
    { "operations", test_operations },
    { "saved_registers", test_saved_registers },
    { "undo", test_undo },
    { "return", test_return },
    { "waiting", test_waiting },
    { "reach", test_reach },
    { "errand", test_errand },
};

int main(int argc, char **argv)
{
    for (size_t i = 0; i < COUNT_OF(tests); i++) {
        if (argc == 2 && strcmp(argv[1], tests[i].name) == 0) {
            rig_start();
            tests[i].run();
            rig_end();
            return 0;
        }
    }
    fputs("name a test\n", stderr);
    return 2;
}
