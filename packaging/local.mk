EXTRA_DIST += packaging/make-deb
CLEANFILES += $(PACKAGE)_$(VERSION)_*.deb

# A Debian package of this build, laid out for /usr whatever the configured prefix.
.PHONY: deb
deb: all
	rm -rf deb-root
	$(MAKE) $(AM_MAKEFLAGS) install-strip prefix=/usr DESTDIR=$(abs_builddir)/deb-root
	$(srcdir)/packaging/make-deb deb-root $(VERSION) $(host_cpu)
	rm -rf deb-root

dist_man_MANS = docs/dwstub.1
dist_doc_DATA = docs/schema.json
EXTRA_DIST += docs

install-data-local:
	$(MKDIR_P) '$(DESTDIR)$(docdir)'
	$(INSTALL_DATA) $(srcdir)/docs/*.md '$(DESTDIR)$(docdir)'

uninstall-local:
	for page in $(srcdir)/docs/*.md; do rm -f '$(DESTDIR)$(docdir)'/"$${page##*/}"; done

zshcompletiondir = $(datadir)/zsh/site-functions
dist_zshcompletion_DATA = packaging/completions/_dwstub

bashcompletiondir = $(datadir)/bash-completion/completions
dist_bashcompletion_DATA = packaging/completions/dwstub
EXTRA_DIST += packaging/vscode
