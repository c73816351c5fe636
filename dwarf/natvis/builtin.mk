builtin_natvis = $(srcdir)/dwarf/natvis/libstdc++.natvis $(srcdir)/dwarf/natvis/libc++.natvis
builtin_natvis += $(srcdir)/dwarf/natvis/std.natvis $(srcdir)/dwarf/natvis/rust.natvis
builtin_natvis += $(srcdir)/dwarf/natvis/go.natvis $(srcdir)/dwarf/natvis/fortran.natvis
EXTRA_DIST += $(builtin_natvis)

nodist_libdwarf_a_SOURCES = builtin_natvis.c
CLEANFILES += builtin_natvis.c
builtin_natvis.c: $(builtin_natvis)
	$(AM_V_GEN){ echo '#include "dwarf/natvis/builtin.h"'; \
	    echo 'const unsigned char natvis_builtin_texts[] = {'; \
	    for file in $(builtin_natvis); do \
	        od -An -v -tu1 $$file | sed 's/[0-9][0-9]*/&,/g'; echo '0,'; \
	    done; echo '0 };'; } >$@.new && mv $@.new $@
