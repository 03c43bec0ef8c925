daemon_libdaemon_a_SOURCES += daemon/graph/edges.c daemon/graph/edges.h
daemon_libdaemon_a_SOURCES += daemon/graph/filter.c daemon/graph/filter.h
daemon_libdaemon_a_SOURCES += daemon/graph/graph.c daemon/graph/graph.h
daemon_libdaemon_a_SOURCES += daemon/graph/lookahead.c daemon/graph/lookahead.h
daemon_libdaemon_a_SOURCES += daemon/graph/root_areas.c daemon/graph/root_areas.h
daemon_libdaemon_a_SOURCES += daemon/graph/roots.c daemon/graph/roots.h
daemon_libdaemon_a_SOURCES += daemon/graph/scan.c daemon/graph/scan.h
