/* Counts lines with a function whose `tight` place needs a hop, just behind its `last` byte. */
#include "ready.h"

int count(int lines);

__asm__(".text\n.balign 256\n.fill 256, 1, 0x50\n"
        ".globl count, tight, last\n.type count, @function\ncount:\n.cfi_startproc\n"
        "mov %edi, %eax\ntest %eax, %eax\njs 1f\njns tight\n"
        "tight: inc %eax\n1: js 1b\nlast: ret\n"
        ".cfi_endproc\n.size count, . - count\n.nops 6\n"
        ".type fence, @function\nfence: .fill 256, 1, 0x50\nret\n.size fence, . - fence");

int main(void)
{
    int lines = 0;
    announce_ready();
    for (char line[8]; fgets(line, sizeof line, stdin); fflush(stdout))
        printf("%d lines\n", lines = count(lines));
}
