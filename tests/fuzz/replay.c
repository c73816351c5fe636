/* Usage: replay HARNESS < CORPUS. Runs a harness on each line, which is one input in hex, and
 * prints the number of inputs. */
#include <assert.h>
#include <stdio.h>

#include "base/alloc.h"
#include "protocol/rsp/cursor.h"
#include "tests/fuzz/fuzz.h"

int main(int argc, char **argv)
{
    harness *run = fuzz_find_harness(argc == 2 ? argv[1] : NULL);
    AUTO_FREE char *line = NULL;
    size_t capacity, count = 0;
    for (; getline(&line, &capacity, stdin) > 0; count++) {
        struct cursor hex = cursor_over(line, strcspn(line, "\n"));
        size_t size = cursor_remaining(&hex) / 2;
        AUTO_FREE uint8_t *bytes = xmalloc(size); /* No larger, so that ASan sees an overrun. */
        cursor_hex_bytes(&hex, bytes, size);
        assert(cursor_finish(&hex));
        run((struct input){ bytes, size });
    }
    printf("%zu inputs\n", count);
    return 0;
}
