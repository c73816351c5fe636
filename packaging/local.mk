EXTRA_DIST += packaging/make-deb
CLEANFILES += $(PACKAGE)_$(VERSION)_*.deb

# A Debian package of this build, laid out for /usr whatever the configured prefix.
.PHONY: deb
deb: all
	rm -rf deb-root
	$(MAKE) $(AM_MAKEFLAGS) install-strip prefix=/usr DESTDIR=$(abs_builddir)/deb-root
	$(srcdir)/packaging/make-deb deb-root $(VERSION) $(host_cpu)
	rm -rf deb-root
