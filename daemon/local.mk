# All of the daemon but main() is one archive, which the unit tests link too.
noinst_LIBRARIES += daemon/libdaemon.a
daemon_libdaemon_a_SOURCES = $(PROTO_FILES) $(PROTO_CHANGES)
nodist_daemon_libdaemon_a_SOURCES =
DAEMON_LINK = daemon/libdaemon.a $(DAEMON_LIBS) -lm

include daemon/base/local.mk
include daemon/image/local.mk
include daemon/source/local.mk
include daemon/types/local.mk
include daemon/heap/local.mk
include daemon/graph/local.mk
include daemon/names/local.mk
include daemon/holders/local.mk
include daemon/census/local.mk
include daemon/report/local.mk
include daemon/run/local.mk
include daemon/contents/local.mk
include daemon/cli/local.mk
