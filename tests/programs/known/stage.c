#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <unistd.h>

#include "../ready.h"
#include "known.h"

volatile int one = 1;
volatile long sink;
volatile int *volatile nowhere;

static sem_t parked;
static void (*scenes[64])(void);
static long scene_count;

void add_scenes(void (*const *list)(void))
{
    while (*list)
        scenes[scene_count++] = *list++;
}

NOINLINE int park(void)
{
    char text[80];
    snprintf(text, sizeof text, "%d%d%d%g%g%g", one, one, one, K(1e-3), K(2e-3), K(3e-3));
    sem_post(&parked);
    while (one)
        pause();
    return text[0];
}

static void on_fault(int number)
{
    KEEP(park() + number);
}

static void *play(void *scene)
{
    scenes[(long)scene]();
    return NULL;
}

int main(void)
{
    sem_init(&parked, 0, 0);
    signal(SIGSEGV, on_fault);
    for (long i = 0; i < scene_count; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, play, (void *)i);
        sem_wait(&parked);
    }
    announce_ready();
    return getchar() == EOF;
}
