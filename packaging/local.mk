EXTRA_DIST += docs packaging/make-deb packaging/static-zydis packaging/vscode tests/release
CLEANFILES += $(PACKAGE)_$(VERSION)_*.deb

dist_man_MANS = docs/dwstub.1

bashcompletiondir = $(datadir)/bash-completion/completions
dist_bashcompletion_DATA = packaging/completions/dwstub

zshcompletiondir = $(datadir)/zsh/site-functions
dist_zshcompletion_DATA = packaging/completions/_dwstub

# By pattern, which Automake's lists do not take, so that no new page or picture is forgotten.
manual = $(srcdir)/docs/*.md $(srcdir)/docs/*.json $(srcdir)/docs/*.png $(srcdir)/docs/*.svg

install-data-local:
	$(MKDIR_P) '$(DESTDIR)$(docdir)'
	$(INSTALL_DATA) $(manual) '$(DESTDIR)$(docdir)'

uninstall-local:
	for file in $(manual); do rm -f '$(DESTDIR)$(docdir)'/"$${file##*/}"; done
	test ! -d '$(DESTDIR)$(docdir)' || rmdir --ignore-fail-on-non-empty '$(DESTDIR)$(docdir)'

# What configure builds for a static binary.
distclean-local:
	rm -rf zydis

# A Debian package of this build, laid out as Debian has it whatever the configured prefix.
deb: all
	rm -rf deb-root
	$(MAKE) $(AM_MAKEFLAGS) install-strip DESTDIR='$(abs_builddir)/deb-root' prefix=/usr \
	    zshcompletiondir=/usr/share/zsh/vendor-completions
	$(srcdir)/packaging/make-deb deb-root $(VERSION) $(host_cpu)
	rm -rf deb-root

# Each way of installing, or some: make check-release CHECK_FLAGS='deb static'
check-release: all
	@$(srcdir)/tests/release/check $(CHECK_FLAGS)

.PHONY: deb check-release
