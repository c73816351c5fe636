/* dwstub's own lines on stderr. Each call writes one whole line, made safe for a terminal. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

#define LOG_WARNING_PREFIX "dwstub: warning: "

/* Replaces write(2) and close(2), which can block. */
void log_set_writer(void (*writer)(int fd, const char *text, size_t size), int (*closer)(int fd));

/* A line as it is given. */
void log_line(const char *format, ...) PRINTF_LIKE(1);

/* "dwstub: warning: MESSAGE". */
void log_warning(const char *format, ...) PRINTF_LIKE(1);

/* "dwstub: MESSAGE". Frees the error. */
void log_error(struct error *error);

enum log_topic {
    LOG_THREADS, /* run control */
    LOG_REMOTE,  /* packets */
    LOG_EVENT_LOOP,
    LOG_DEBUG_REGISTERS,
    LOG_TOPIC_COUNT,
};

/* A debugging line, if its topic is enabled. */
void log_debug(enum log_topic topic, const char *format, ...) PRINTF_LIKE(2);

void log_enable(enum log_topic topic, bool enabled);

/* Whether debugging lines begin with the time. */
void log_set_timestamps(bool enabled);

/* Sends debugging lines to the file `path`, or to stderr again if it is empty. */
MUST_USE struct error *log_set_debug_file(const char *path);
