/* Text on its way to one file. What the file takes without blocking is written at once, and a
 * thread, started when first needed, writes the rest. Any thread may call these functions. It is
 * the lower half of outlet.h, which bounds it. */
#pragma once

#include "base/buffer.h"

struct write_queue;

/* Writes to a copy of `fd`. The thread calls `settled` whenever it has no more to write. A queue is
 * never freed, for the sake of write_queues_disconnect. */
struct write_queue *write_queue_new(int fd, void (*settled)(void));

/* Closes the copy once all is written. */
void write_queue_close(struct write_queue *queue);

void write_queue_add(struct write_queue *queue, const char *text, size_t size);

/* The bytes that wait. */
size_t write_queue_size(struct write_queue *queue);

/* Returns when none do, or after `timeout_ms` at the latest. */
void write_queue_wait(struct write_queue *queue, int timeout_ms);

/* Why a write failed, or 0. A queue that has failed is empty for good. */
int write_queue_errnum(struct write_queue *queue);

/* Makes it fail with EPIPE. Appends what waited to `unwritten`, unless that is NULL. */
void write_queue_abandon(struct write_queue *queue, struct buffer *unwritten);

/* Puts `null` in place of every queue's file. A signal handler may call it. */
void write_queues_disconnect(int null);
