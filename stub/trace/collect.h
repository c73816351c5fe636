/* What a tracepoint does when a thread arrives at it. For tracer.c alone. */
#pragma once

#include "stub/trace/tracer.h"

extern const struct breakpoint_ops tracepoint_ops;

/* Lets the threads that are stepping for a tracepoint run freely again. */
void tracer_end_stepping(struct tracer *tracer);
