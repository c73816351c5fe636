/* A library for oddities.c to wait inside. */
__thread int library_local = 5;

void through_library(void (*callback)(void))
{
    volatile int in_library = 17;
    library_local += 50;
    callback();
    library_local += in_library;
}
