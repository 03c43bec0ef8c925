daemon_libdaemon_a_SOURCES += daemon/types/catalog.c daemon/types/catalog.h
daemon_libdaemon_a_SOURCES += daemon/types/container.h
daemon_libdaemon_a_SOURCES += daemon/types/coroutines.c daemon/types/coroutines.h
daemon_libdaemon_a_SOURCES += daemon/types/declarations.c daemon/types/declarations.h
daemon_libdaemon_a_SOURCES += daemon/types/dwarf_index.c daemon/types/dwarf_index.h
daemon_libdaemon_a_SOURCES += daemon/types/dwarf_types.c daemon/types/dwarf_types.h
daemon_libdaemon_a_SOURCES += daemon/types/entry.h
daemon_libdaemon_a_SOURCES += daemon/types/instance.c daemon/types/instance.h
daemon_libdaemon_a_SOURCES += daemon/types/layout.c daemon/types/layout.h
daemon_libdaemon_a_SOURCES += daemon/types/location.c daemon/types/location.h
daemon_libdaemon_a_SOURCES += daemon/types/members.c daemon/types/members.h
daemon_libdaemon_a_SOURCES += daemon/types/shape.c daemon/types/shape.h
daemon_libdaemon_a_SOURCES += daemon/types/slots.c daemon/types/slots.h
daemon_libdaemon_a_SOURCES += daemon/types/thread_locals.c daemon/types/thread_locals.h
daemon_libdaemon_a_SOURCES += daemon/types/type.c daemon/types/type.h
daemon_libdaemon_a_SOURCES += daemon/types/type_name.c daemon/types/type_name.h
daemon_libdaemon_a_SOURCES += daemon/types/unwind.c daemon/types/unwind.h
daemon_libdaemon_a_SOURCES += daemon/types/vtables.c daemon/types/vtables.h
daemon_libdaemon_a_SOURCES += daemon/types/hints/apply.c daemon/types/hints/apply.h
daemon_libdaemon_a_SOURCES += daemon/types/hints/parse.c daemon/types/hints/parse.h
daemon_libdaemon_a_SOURCES += daemon/types/rules/abseil.c
daemon_libdaemon_a_SOURCES += daemon/types/rules/boost.c
daemon_libdaemon_a_SOURCES += daemon/types/rules/glib.c
daemon_libdaemon_a_SOURCES += daemon/types/rules/protobuf.c
daemon_libdaemon_a_SOURCES += daemon/types/rules/tokio.c
daemon_libdaemon_a_SOURCES += daemon/types/rules/qt.c daemon/types/rules/qt.h
daemon_libdaemon_a_SOURCES += daemon/types/rules/cxx.c daemon/types/rules/cxx.h
daemon_libdaemon_a_SOURCES += daemon/types/rules/libcxx.c
daemon_libdaemon_a_SOURCES += daemon/types/rules/libstdcxx.c
daemon_libdaemon_a_SOURCES += daemon/types/rules/rules.c daemon/types/rules/rules.h
daemon_libdaemon_a_SOURCES += daemon/types/rules/rust.c
daemon_libdaemon_a_SOURCES += daemon/types/rules/stand_in.c daemon/types/rules/stand_in.h
daemon_libdaemon_a_SOURCES += daemon/types/hints/shipped.c daemon/types/hints/shipped.h

hintsdir = $(pkgdatadir)/hints
dist_hints_DATA = hints/memcached.hints hints/nginx.hints hints/redis.hints

# Each file as a row of the table in shipped.c: its name, and its lines as a string.
BUILT_SOURCES += hints/shipped.inc
CLEANFILES += hints/shipped.inc
hints/shipped.inc: $(dist_hints_DATA)
	$(AM_V_GEN)$(MKDIR_P) hints && for file in $(dist_hints_DATA); do \
		echo "{\"$$(basename $$file .hints)\"," && \
		$(SED) 's/[\\"]/\\&/g; s/.*/"&\\n"/' $(srcdir)/$$file && echo '},' || exit; \
	done >$@.new && mv $@.new $@
daemon/types/hints/shipped.$(OBJEXT): hints/shipped.inc
