# Lets `make check-arm` and the like work here too, in build/, unless this directory is configured.
ifneq ($(wildcard Makefile),)
include Makefile
else
.PHONY: $(or $(MAKECMDGOALS),all)
.NOTPARALLEL:
$(or $(MAKECMDGOALS),all):
	@test -e configure || autoreconf --install
	@test -e build/Makefile || (mkdir -p build && cd build && ../configure --quiet)
	@$(MAKE) --no-print-directory -C build $@
endif
