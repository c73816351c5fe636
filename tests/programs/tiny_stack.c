/* Has a thread on the smallest stack that its C library allows. */
#include <limits.h>
#include <pthread.h>
#include <unistd.h>

#include "ready.h"

static void *idle(void *unused)
{
    pause();
    return NULL;
}

int main(void)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN);
    pthread_create(&(pthread_t){ 0 }, &attributes, idle, NULL);
    announce_ready();
    return getchar() != EOF;
}
