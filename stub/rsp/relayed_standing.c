/* Standing questions, with the answers that the relay has. Only those that change are sent again.
 */
#include "base/alloc.h"
#include "stub/rsp/relayed_model.h"

enum {
    STANDING_MAX_SIZE = 8 << 20,
    STANDING_OVERHEAD = 256, /* So that the limit bounds their number too. */
};

struct standing {
    char *key;
    struct buffer answer;
    uint64_t round;   /* The last in which it was answered. */
    uint64_t expires; /* At this count of stops. */
    UT_hash_handle hh;
};

static struct standing *find(const struct relayed *relayed, const char *key)
{
    struct standing *standing;
    HASH_FIND(hh, relayed->standing, key, (unsigned)strlen(key), standing);
    return standing;
}

static size_t weight(const struct standing *standing)
{
    return STANDING_OVERHEAD + strlen(standing->key) + standing->answer.size;
}

static void free_standing(struct standing *standing)
{
    buffer_free(&standing->answer);
    free(standing->key);
    free(standing);
}

static void withdraw(struct round *round, struct standing *standing)
{
    struct relayed *relayed = round->client->relayed;
    briefing_add(&round->briefing, standing->key, NULL);
    relayed->standing_size -= weight(standing);
    HASH_DEL(relayed->standing, standing);
    free_standing(standing);
}

/* Takes over the answer. */
static void set_answer(struct round *round, struct standing *standing, struct buffer *answer)
{
    round->client->relayed->standing_size += answer->size - standing->answer.size;
    buffer_free(&standing->answer);
    standing->answer = *answer;
    *answer = (struct buffer){ 0 };
    briefing_add(&round->briefing, standing->key, &standing->answer);
}

/* False if it had to be withdrawn. */
static bool check(struct round *round, struct standing *standing)
{
    const struct relayed *relayed = round->client->relayed;
    if (standing->round == relayed->round_count)
        return true;
    standing->round = relayed->round_count;
    AUTO_BUFFER struct buffer answer = { 0 };
    if (relayed->standing_size > (size_t)2 * STANDING_MAX_SIZE ||
        !round_work_out(round, standing->key, &answer)) {
        withdraw(round, standing);
        return false;
    }
    if (answer.size != standing->answer.size ||
        memcmp(buffer_text(&answer), buffer_text(&standing->answer), answer.size) != 0)
        set_answer(round, standing, &answer);
    return true;
}

static struct standing *add(struct round *round, const char *key)
{
    struct relayed *relayed = round->client->relayed;
    AUTO_BUFFER struct buffer answer = { 0 };
    if (relayed->standing_size > STANDING_MAX_SIZE || !round_work_out(round, key, &answer))
        return NULL;
    struct standing *standing = NEW(struct standing);
    *standing = (struct standing){ .key = xstrdup(key), .round = relayed->round_count };
    HASH_ADD_KEYPTR(hh, relayed->standing, standing->key, (unsigned)strlen(key), standing);
    relayed->standing_size += weight(standing);
    set_answer(round, standing, &answer);
    return standing;
}

const struct buffer *round_ask(struct round *round, enum lifetime lifetime, char *key)
{
    const struct relayed *relayed = round->client->relayed;
    AUTO_FREE char *owned = key;
    struct standing *standing = find(relayed, owned);
    if (!standing)
        standing = add(round, owned);
    else if (!check(round, standing))
        standing = NULL;
    if (!standing)
        return NULL;
    standing->expires = MAX(standing->expires, relayed->stop_count + lifetime);
    return &standing->answer;
}

const char *round_ask_block(struct round *round, enum lifetime lifetime, struct process *process,
                            uint64_t address)
{
    const struct buffer *answer =
        round_ask(round, lifetime, briefing_block_key(process->pid, address));
    return answer ? ((const struct block *)answer->data)->bytes : NULL;
}

void relayed_keep_block(struct relayed *relayed, const struct process *process, uint64_t address)
{
    AUTO_FREE char *key = briefing_block_key(process->pid, address);
    struct standing *standing = find(relayed, key);
    if (standing)
        standing->expires = MAX(standing->expires, relayed->stop_count + FOR_A_WHILE);
}

struct round round_begin(struct client *client, enum briefing_kind kind)
{
    struct relayed *relayed = client->relayed;
    const struct process *process = client_process(client);
    const struct thread *thread = client_thread(client);
    struct round round = {
        .client = client,
        .briefing = { kind,
                      relayed->request_count,
                      { process ? process->pid : 0, thread ? thread->tid : 0 },
                      { 0 } },
    };
    relayed->round_count++;

    /* The oldest come first. */
    while (kind != BRIEFING_VOID && relayed->standing &&
           relayed->standing_size > (size_t)STANDING_MAX_SIZE / 4 * 3)
        withdraw(&round, relayed->standing);
    return round;
}

void round_finish(struct round *round)
{
    struct relayed *relayed = round->client->relayed;
    struct standing *standing, *next;
    round->frames_end = 0; /* The other answers may be about other processes. */
    if (round->briefing.kind == BRIEFING_COMPLETE) {
        HASH_ITER(hh, relayed->standing, standing, next) {
            if (standing->expires <= relayed->stop_count)
                withdraw(round, standing);
            else
                check(round, standing);
        }
    }
    AUTO_BUFFER struct buffer payload = { 0 };
    briefing_encode(&round->briefing, &payload);
    client_notify(round->client, payload.data, payload.size);
    buffer_free(&round->briefing.records);
    round_unload_maps(round);
}

void relayed_free_answers(struct relayed *relayed)
{
    HASH_FREE_ALL(relayed->standing, free_standing);
}
