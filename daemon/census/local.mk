daemon_libdaemon_a_SOURCES += daemon/census/history.c daemon/census/history.h
