#include "base/parallel.h"

#include <sched.h>

#include "base/slow.h"
#include "base/thread.h"

enum {
    MAX_WORKERS = 32 /* With more, memory is the limit. */
};

struct worker {
    const struct parallel_work *work;
    const struct slow_work *owner;
    atomic_size_t *next_piece;
    size_t number;
    pthread_t thread;
};

size_t parallel_worker_limit(void)
{
    cpu_set_t allowed;
    bool fits_set = sched_getaffinity(0, sizeof allowed, &allowed) == 0;
    return fits_set ? MIN((size_t)CPU_COUNT(&allowed), MAX_WORKERS) : MAX_WORKERS;
}

static void take_pieces(const struct worker *worker)
{
    const struct parallel_work *work = worker->work;
    for (size_t piece;
         !slow_work_cancelled() && (piece = (*worker->next_piece)++) < work->piece_count;)
        work->run(work->context, worker->number, piece);
}

static void *help(void *argument)
{
    const struct worker *worker = argument;
    slow_work_help(worker->owner);
    take_pieces(worker);
    return NULL;
}

void parallel_run(struct parallel_work work)
{
    atomic_size_t next_piece = 0;
    struct worker workers[MAX_WORKERS] = { { &work, slow_work_current(), &next_piece,
                                             .number = 0 } };
    size_t count = 1;
    for (; count < MIN(MIN(work.worker_count, work.piece_count), MAX_WORKERS); count++) {
        workers[count] = workers[0];
        workers[count].number = count;
        if (!start_thread(&workers[count].thread, help, &workers[count]))
            break;
    }
    take_pieces(&workers[0]);
    while (--count > 0)
        pthread_join(workers[count].thread, NULL);
}
