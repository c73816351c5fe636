AM_CPPFLAGS = -include config.h -I$(srcdir) $(LIBDW_CFLAGS) $(JANSSON_CFLAGS) $(DEFLATE_CFLAGS)
AM_CPPFLAGS += $(EXPAT_CFLAGS) $(ZSTD_CFLAGS) $(NETTLE_CFLAGS) $(ZYDIS_CFLAGS)
AM_CFLAGS = -std=gnu11 $(WARNINGS)
ARFLAGS = cr

# One library a layer, each before those that it uses. None is installed.
noinst_LIBRARIES = libstub.a libdwarf.a libprotocol.a libarch.a libbase.a
LDADD = $(noinst_LIBRARIES) $(LIBDW_LIBS) $(LIBELF_LIBS) $(DEFLATE_LIBS) $(LZMA_LIBS) $(JANSSON_LIBS)
LDADD += $(EXPAT_LIBS) $(ZSTD_LIBS) $(NETTLE_LIBS) $(ZYDIS_LIBS) $(CAPSTONE_LIBS) -lm

bin_PROGRAMS = dwstub
dwstub_SOURCES = stub/cli/main.c

EXTRA_DIST = CHANGELOG.md CONTRIBUTING.md GNUmakefile LICENSE README.md bootstrap examples
CLEANFILES =
AM_DISTCHECK_CONFIGURE_FLAGS = TEST_TOOLS='$(TEST_TOOLS)'

include base/local.mk
include arch/local.mk
include protocol/local.mk
include dwarf/local.mk
include dwarf/natvis/builtin.mk
include packaging/local.mk
include stub/local.mk
include tests/local.mk
