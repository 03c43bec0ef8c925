# The manual page and the completion are filled in from the tables of commands and options.
noinst_PROGRAMS += packaging/generate
packaging_generate_LDADD = $(DAEMON_LINK)

FILL_IN = sed -e 's|@VERSION[@]|$(VERSION)|' -e 's|@bindir[@]|$(bindir)|' \
	-e 's|@docdir[@]|$(docdir)|'
# The template's line @$$part@ becomes what the generator prints for that part.
FILL_IN_PART = packaging/generate $$part >$@.part && \
	$(FILL_IN) -e "/^@$$part@/{r $@.part" -e 'd;}' $< >$@.new && rm $@.part && mv $@.new $@

packaging/heapcensus.1: packaging/heapcensus.1.in packaging/generate
	$(AM_V_GEN)part=manual; $(FILL_IN_PART)
packaging/heapcensus: packaging/completion.bash.in packaging/generate
	$(AM_V_GEN)part=bash; $(FILL_IN_PART)
packaging/heapcensus@.service: packaging/heapcensus.service.in Makefile
	$(AM_V_GEN)$(MKDIR_P) packaging && $(FILL_IN) $< >$@

man_MANS = packaging/heapcensus.1
dist_man_MANS = packaging/heapcensus-stub.1 packaging/heapcensus.3
completiondir = $(datadir)/bash-completion/completions
completion_DATA = packaging/heapcensus
unitexampledir = $(docdir)/examples
unitexample_DATA = packaging/heapcensus@.service

CLEANFILES += $(man_MANS) $(completion_DATA) $(unitexample_DATA)
EXTRA_DIST += packaging/heapcensus.1.in packaging/completion.bash.in
EXTRA_DIST += packaging/heapcensus.service.in
EXTRA_DIST += debian/changelog debian/control debian/copyright debian/rules debian/source/format
EXTRA_DIST += debian/heapcensus.install debian/libheapcensus0.install
EXTRA_DIST += debian/libheapcensus-dev.install debian/not-installed
EXTRA_DIST += debian/heapcensus.lintian-overrides

# The pages refer to one another and to the examples, so they keep their places.
MANUAL_FILES = cd $(srcdir) && find README.md docs examples -type f ! -name '*.mk' \
	! -path '*/.*' ! -name '*.o' ! -perm -u+x
install-data-local:
	($(MANUAL_FILES)) | while read -r file; do \
		$(MKDIR_P) "$(DESTDIR)$(docdir)/$$(dirname $$file)" && \
		$(INSTALL_DATA) "$(srcdir)/$$file" "$(DESTDIR)$(docdir)/$$file" || exit 1; \
	done
uninstall-local:
	($(MANUAL_FILES)) | while read -r file; do rm -f "$(DESTDIR)$(docdir)/$$file"; done

# ./dev works in a tarball too.
EXTRA_DIST += dev tools .ci/run .clang-format .clang-tidy tests/prepare tests/matrix
dist-hook:
	cp -p $(srcdir)/tests/bench/*sh $(distdir)/tests/bench
EXTRA_DIST += packaging/Containerfile
