#include "tests/unit/unit.h"

#include <stdio.h>

#include "base/alloc.h"
#include "base/containers.h"

enum {
    TIMEOUT_S = 60
};

struct named_suite {
    const char *name;
    Suite *suite;
    struct named_suite *next;
};

static struct named_suite *suites;

static Suite *suite_named(const char *name)
{
    struct named_suite *entry;
    LL_FOREACH(suites, entry) {
        if (strcmp(entry->name, name) == 0)
            return entry->suite;
    }
    entry = NEW(struct named_suite);
    *entry = (struct named_suite){ .name = name, .suite = suite_create(name) };
    LL_APPEND(suites, entry);
    return entry->suite;
}

void unit_register(const char *suite, const TTest *test, int iterations)
{
    TCase *test_case = tcase_create(test->name);
    tcase_set_timeout(test_case, TIMEOUT_S);
    tcase_add_loop_test(test_case, test, 0, iterations);
    suite_add_tcase(suite_named(suite), test_case);
}

uint64_t unit_random(uint64_t *state)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (*state ^ *state >> 32) * 0x9e3779b97f4a7c15U ^ *state >> 40;
}

int main(void)
{
    SRunner *runner = srunner_create(NULL);
    struct named_suite *entry;
    LL_FOREACH(suites, entry)
        srunner_add_suite(runner, entry->suite);
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    printf("unit: %d passed, %d failed\n", srunner_ntests_run(runner) - failed, failed);
    srunner_free(runner);
    return failed > 0;
}
