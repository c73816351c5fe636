libdwarf_a_SOURCES = dwarf/frame.h
libdwarf_a_SOURCES += dwarf/module.h
libdwarf_a_SOURCES += dwarf/view.h
