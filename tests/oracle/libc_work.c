/* Spends its time in many parts of the C library, for ever. */
#define _GNU_SOURCE 1
#include <fnmatch.h>
#include <locale.h>
#include <math.h>
#include <regex.h>
#include <search.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <wchar.h>

enum {
    COUNT = 40
};

static volatile double sink;

static int compare(const void *first, const void *second)
{
    return strverscmp(first, second);
}

static void format_and_sort(void)
{
    char words[COUNT][48];
    void *tree = NULL;
    for (int i = 0; i < COUNT; i++) {
        double number = drand48();
        snprintf(words[i], sizeof words[i], "%ld-%.9g", random(), pow(number, 7) * tgamma(number));
        sink = strtod(strchr(words[i], '-'), NULL) + (double)strtol(words[i], NULL, 0);
        sink = fnmatch("*[0-4]-?.*e-0[1-9]", words[i], 0);
        tsearch(strdup(words[i]), &tree, compare);
    }
    qsort(words, COUNT, sizeof words[0], compare);
    tdestroy(tree, free);
}

static void match(void)
{
    regex_t pattern;
    regmatch_t groups[3];
    regcomp(&pattern, "([a-z]+)@([a-z]+\\.)+(com|org)", REG_EXTENDED);
    sink = regexec(&pattern, "write to somebody@mail.example.org today", 3, groups, 0);
    regfree(&pattern);
}

// NOLINTBEGIN(bugprone-signal-handler): only raise() calls it.
static void convert_times(int signal_number)
{
    for (time_t when = signal_number; when < 2000000000; when += 700000001) {
        char text[64];
        wchar_t wide[64];
        struct tm parts;
        strftime(text, sizeof text, "%c", gmtime_r(&when, &parts));
        strptime(text, "%c", &parts);
        sink = (double)timegm(&parts) + swprintf(wide, 64, L"%s", text);
    }
}
// NOLINTEND(bugprone-signal-handler)

static void use_streams(void)
{
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    for (int i = 0; i < COUNT; i++)
        fprintf(stream, "%2$Lf %1$s\n", "word", (long double)i / 7);
    fclose(stream);
    stream = fmemopen(text, size, "r");
    for (char word[16]; fscanf(stream, "%*f %15s", word) == 1;)
        sink = word[0];
    fclose(stream);
    free(text);
}

int main(void)
{
    setlocale(LC_ALL, getenv("LC_ALL") ?: "C.UTF-8");
    signal(SIGALRM, convert_times);
    for (;;) {
        format_and_sort();
        match();
        use_streams();
        raise(SIGALRM);
    }
}
