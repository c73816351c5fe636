/* It needs no relocation. Link it with enter as its entry point. */
const char keeps_a_segment[] = "when the tables are stripped";

#ifdef REBUILT
void never_ran(void)
{
    __asm__(".fill 400, 1, 0");
}
#endif

int enter(void (*park)(void))
{
    volatile int inside = 58;
#ifdef SIGNAL_LETTER /* It holds the place of a letter that linkers would refuse. */
    __asm__(".cfi_signal_frame");
#endif
    park();
    return inside;
}
