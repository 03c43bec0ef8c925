daemon_libdaemon_a_SOURCES += daemon/image/image.c daemon/image/image.h
daemon_libdaemon_a_SOURCES += daemon/image/mirror.c daemon/image/mirror.h
daemon_libdaemon_a_SOURCES += daemon/image/module.c daemon/image/module.h
daemon_libdaemon_a_SOURCES += daemon/image/module_store.c
daemon_libdaemon_a_SOURCES += daemon/image/plan.c daemon/image/plan.h
daemon_libdaemon_a_SOURCES += daemon/image/symbols.c daemon/image/symbols.h
daemon_libdaemon_a_SOURCES += daemon/image/x86_64.h
