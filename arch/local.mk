libarch_a_SOURCES = arch/arch.h
libarch_a_SOURCES += arch/registers.h
libarch_a_SOURCES += arch/abi.h
