# Lets `make check-arm` and the like work here too when ./bootstrap has built in build/.
ifneq ($(wildcard Makefile),)
include Makefile
else ifneq ($(wildcard build/Makefile),)
.PHONY: $(or $(MAKECMDGOALS),all)
.NOTPARALLEL:
$(or $(MAKECMDGOALS),all):
	@$(MAKE) --no-print-directory -C build $@
else
$(error nothing is configured: run ./bootstrap demo, or autoreconf -i && ./configure)
endif
