daemon_libdaemon_a_SOURCES += daemon/cli/census.c
daemon_libdaemon_a_SOURCES += daemon/cli/command.c daemon/cli/command.h
daemon_libdaemon_a_SOURCES += daemon/cli/counting.c daemon/cli/counting.h
daemon_libdaemon_a_SOURCES += daemon/cli/describe.c daemon/cli/describe.h
daemon_libdaemon_a_SOURCES += daemon/cli/help.c daemon/cli/help.h
daemon_libdaemon_a_SOURCES += daemon/cli/options.c daemon/cli/options.h
daemon_libdaemon_a_SOURCES += daemon/cli/options_table.c
daemon_libdaemon_a_SOURCES += daemon/cli/quantity.c daemon/cli/quantity.h
