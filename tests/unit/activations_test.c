/* What abandoned calls can take up. */
#include "stub/session/activations.h"

#include "base/alloc.h"
#include "tests/unit/unit.h"

static unsigned lost_count;

static void count_lost(struct return_watcher *watcher UNUSED, const char *reason UNUSED)
{
    lost_count++;
}

static struct activation *begin(struct activations *set, struct return_watcher *watcher,
                                uint64_t cfa, uint64_t registers)
{
    struct activation *activation = NEW(struct activation);
    activation->key = (struct activation_key){ cfa, registers };
    activations_put(set, activation);
    activation_add_call(activation, watcher, 0, NULL);
    return activation;
}

TEST(activations, abandoned_ones_do_not_crowd_out_a_long_call)
{
    struct activations set = { 0 };
    struct return_watcher watcher = { .lost = count_lost };
    struct activation *outer = begin(&set, &watcher, 0x2000, 1);
    for (int i = 0; i < 3; i++)
        begin(&set, &watcher, 0x1000, 1);
    ck_assert_uint_eq(watcher.call_count, 2);
    for (unsigned i = 0; i < 2 * ACTIVATIONS_MAX_DISPLACED; i++)
        begin(&set, &watcher, 0x1000, i);
    ck_assert_uint_eq(watcher.call_count, 2 + ACTIVATIONS_MAX_DISPLACED);
    ck_assert_ptr_eq(activations_find(&set, outer->key), outer);
    activations_clear(&set);
    ck_assert_ptr_null(watcher.calls);
}

TEST(activations, an_endless_chain_of_tail_calls_is_bounded)
{
    struct activations set = { 0 };
    struct return_watcher watcher = { .lost = count_lost };
    struct activation *activation = begin(&set, &watcher, 0x1000, 1);
    lost_count = 0;
    for (unsigned i = 0; i < ACTIVATIONS_MAX_CALLS; i++)
        activation_add_call(activation, &watcher, 0, NULL);
    ck_assert_uint_eq(watcher.call_count, ACTIVATIONS_MAX_CALLS);
    ck_assert_uint_eq(lost_count, 1);
    activations_clear(&set);
}
