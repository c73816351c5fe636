libarch_a_SOURCES = arch/arch.h
libarch_a_SOURCES += arch/registers.h
