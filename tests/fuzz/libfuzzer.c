/* libFuzzer's entry point. DWSTUB_FUZZ names the harness. */
#include <stdlib.h>

#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    fuzz_find_harness(getenv("DWSTUB_FUZZ"))((struct input){ bytes, size });
    return 0;
}
