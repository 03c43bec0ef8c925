daemon_libdaemon_a_SOURCES += daemon/names/names.c daemon/names/names.h
