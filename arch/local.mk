libarch_a_SOURCES = arch/abi.c arch/abi.h
libarch_a_SOURCES += arch/arch.c arch/arch.h
libarch_a_SOURCES += arch/blocking.c arch/blocking.h
libarch_a_SOURCES += arch/layout.c
libarch_a_SOURCES += arch/regfile.c
libarch_a_SOURCES += arch/registers.h
libarch_a_SOURCES += arch/syscalls.c arch/syscalls.h
libarch_a_SOURCES += arch/tdesc.c arch/tdesc.h

libarch_a_SOURCES += arch/aarch64/aarch64.c arch/aarch64/aarch64.h
libarch_a_SOURCES += arch/aarch64/effect.c
libarch_a_SOURCES += arch/aarch64/forms.c arch/aarch64/forms.h
libarch_a_SOURCES += arch/aarch64/instructions.c
libarch_a_SOURCES += arch/aarch64/registers.c
libarch_a_SOURCES += arch/aarch64/sve.c
libarch_a_SOURCES += arch/aarch64/use.c
libarch_a_SOURCES += arch/aarch64/vectors.c

libarch_a_SOURCES += arch/arm/a32.c
libarch_a_SOURCES += arch/arm/arm.c arch/arm/arm.h
libarch_a_SOURCES += arch/arm/flow.c arch/arm/flow.h
libarch_a_SOURCES += arch/arm/instructions.c
libarch_a_SOURCES += arch/arm/lookahead.c arch/arm/lookahead.h
libarch_a_SOURCES += arch/arm/thumb.c

libarch_a_SOURCES += arch/x86/decode.c arch/x86/decode.h
libarch_a_SOURCES += arch/x86/effect.c
libarch_a_SOURCES += arch/x86/frames.c arch/x86/frames.h
libarch_a_SOURCES += arch/x86/general.c
libarch_a_SOURCES += arch/x86/instruction.c arch/x86/instruction.h
libarch_a_SOURCES += arch/x86/measure.c
libarch_a_SOURCES += arch/x86/notes.c arch/x86/notes.h
libarch_a_SOURCES += arch/x86/registers.h
libarch_a_SOURCES += arch/x86/relocate.c
libarch_a_SOURCES += arch/x86/use.c
libarch_a_SOURCES += arch/x86/x86.c
libarch_a_SOURCES += arch/x86/xsave.c
