/* A thread as agent bytecode sees it. */
#pragma once

#include "protocol/agent/agent.h"
#include "stub/control/model.h"

struct thread_agent {
    struct agent_target target;
    struct thread *thread;
};

/* Reads the stopped thread's registers and memory. The other functions are left NULL. */
struct thread_agent thread_agent_for(struct thread *thread);
