/* What dwstub keeps for a client that is behind a relay, and the functions of the files that use
 * it. relayed.c decides when to brief, relayed_guess.c what to ask on the client's behalf,
 * relayed_answers.c answers, and relayed_standing.c keeps what the relay has been sent. */
#pragma once

#include "protocol/rsp/briefing.h"
#include "protocol/rsp/request.h"
#include "stub/linux/still.h"
#include "stub/rsp/client.h"

/* For how many stops a question stands. */
enum lifetime {
    FOR_THIS_STOP = 1,
    FOR_A_WHILE = 32,
    FOR_GOOD = INT32_MAX,
};

/* The copying of many threads' registers and stacks. */
struct sweep {
    enum {
        SWEEP_NONE,
        SWEEP_TOPS,
        SWEEP_SHALLOW,
        SWEEP_DEEP,
        SWEEP_WHOLE,
    } depth;
    pid_t last_missed_tid;
};

struct relayed {
    /* relayed.c */
    uint64_t request_count;
    struct buffer request; /* The one in hand, if it was not told. */
    bool is_told;
    struct error *failed_promise; /* Of a told request. It refuses the next resume. */
    bool has_changed;             /* Since the last complete briefing. */
    uint64_t completed_ns;
    bool relay_may_answer;

    /* relayed_standing.c */
    struct standing *standing; /* By key. */
    size_t standing_size;
    uint64_t stop_count, round_count;

    /* relayed_guess.c */
    struct sweep sweep;
    uint64_t ahead_end, ahead_size; /* Of the memory that was last sent for a read. */
    uint64_t loader_image_id, loader_breakpoint;
    bool uses_files;

    /* relayed_files.c */
    struct known_file *known_files;
    uint64_t hashed_size; /* In all. */
};

/* The making of one briefing. Nothing runs meanwhile. */
struct round {
    struct client *client;
    struct briefing briefing;

    pid_t mapped_pid; /* Whose `maps` and `pagemap` these are, or 0. */
    struct procfs_maps maps;
    struct still_memory still;
    int pagemap;

    /* Frames of the thread in hand. The client prints their buffers, used or not, so these pages
     * are read even if they are not resident. */
    uint64_t frames_start, frames_end;
};

/* relayed_answers.c */

/* Appends the answer to the question `key`; false if there can be none. */
bool round_work_out(struct round *round, const char *key, struct buffer *answer);

/* The mapping at `address`, if only the process's own running can change what it holds. */
const struct procfs_mapping *round_find_still_mapping(struct round *round, struct process *process,
                                                      uint64_t address);

void round_unload_maps(struct round *round);

/* relayed_standing.c */

struct round round_begin(struct client *client, enum briefing_kind kind);

/* Checks the other answers if it is to be complete, and sends the briefing. */
void round_finish(struct round *round);

/* Makes a question stand, and returns its answer, or NULL if there can be none. Takes over `key`.
 */
const struct buffer *round_ask(struct round *round, enum lifetime lifetime, char *key);

/* The same for the block that holds `address`. The result has BRIEFING_BLOCK_SIZE bytes. */
const char *round_ask_block(struct round *round, enum lifetime lifetime, struct process *process,
                            uint64_t address);

/* If the block that holds `address` stands, it does so FOR_A_WHILE from now. */
void relayed_keep_block(struct relayed *relayed, const struct process *process, uint64_t address);

void relayed_free_answers(struct relayed *relayed);

/* relayed_guess.c */

/* Each asks what the client is likely to: once it has connected, after a stop, or after this
 * request, which the relay could not answer. */
void guess_at_start(struct round *round);
void guess_at_stop(struct round *round, bool is_arrival);
void guess_after(struct round *round, struct request request);

/* gdb will take out the breakpoint that it inserts, and insert it again. */
void guess_after_told(struct client *client, struct request request);

/* relayed_memory.c */

/* The blocks of a range, as far as they can be had. */
void ask_range(struct round *round, enum lifetime lifetime, struct process *process,
               uint64_t address, uint64_t size);

/* After a read: that memory, more if reads are moving through it, and what it points to. */
void ask_around_read(struct round *round, struct thread *thread, uint64_t address, uint64_t size);

/* A thread's registers, code and stack, and what they point to. */
void ask_thread(struct round *round, struct thread *thread, unsigned depth);

/* relayed_paths.c */

/* What gdb opens for the process, unless it has already. */
void ask_files(struct round *round, struct process *process);

/* The maps, in which gdb finds the vDSO's end, and the debug file of that image. */
void ask_vdso_files(struct round *round, const struct process *process, const struct buffer *image);

/* After gdb has looked for a debug file: the directory that is missing, if one is. */
void ask_missing_directory(struct round *round, const char *path);

/* relayed_files.c */

bool relayed_has_opened(struct relayed *relayed, const char *path);
void relayed_free_files(struct relayed *relayed);
