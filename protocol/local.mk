libprotocol_a_SOURCES = protocol/agent/agent.c protocol/agent/agent.h
libprotocol_a_SOURCES += protocol/agent/opcodes.h
libprotocol_a_SOURCES += protocol/agent/printf.c protocol/agent/printf.h
libprotocol_a_SOURCES += protocol/agent/programs.c protocol/agent/programs.h

libprotocol_a_SOURCES += protocol/dap/framing.c protocol/dap/framing.h
libprotocol_a_SOURCES += protocol/dap/message.c protocol/dap/message.h

libprotocol_a_SOURCES += protocol/rsp/block.h
libprotocol_a_SOURCES += protocol/rsp/briefing.c protocol/rsp/briefing.h
libprotocol_a_SOURCES += protocol/rsp/cursor.c protocol/rsp/cursor.h
libprotocol_a_SOURCES += protocol/rsp/deflated.c protocol/rsp/deflated.h
libprotocol_a_SOURCES += protocol/rsp/file_description.c protocol/rsp/file_description.h
libprotocol_a_SOURCES += protocol/rsp/framing.c protocol/rsp/framing.h
libprotocol_a_SOURCES += protocol/rsp/reply.c protocol/rsp/reply.h
libprotocol_a_SOURCES += protocol/rsp/request.c protocol/rsp/request.h
libprotocol_a_SOURCES += protocol/rsp/signals.c protocol/rsp/signals.h
libprotocol_a_SOURCES += protocol/rsp/thread_id.c protocol/rsp/thread_id.h
