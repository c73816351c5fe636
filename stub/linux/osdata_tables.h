/* What the readers of the `info os` tables share. */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"
#include "stub/linux/osdata.h"

void osdata_add_number(struct osdata_sink *sink, const char *column, long long number);

/* Each appends the name that belongs to an id. A user without one is shown as the number. */
void osdata_name_user(struct buffer *out, uid_t user);
void osdata_name_process(struct buffer *out, pid_t pid);

void osdata_read_files(struct osdata_sink *sink);
void osdata_read_processes(struct osdata_sink *sink);
void osdata_read_process_groups(struct osdata_sink *sink);
void osdata_read_threads(struct osdata_sink *sink);
