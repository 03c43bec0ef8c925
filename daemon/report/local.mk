daemon_libdaemon_a_SOURCES += web/page_bundle.c
daemon_libdaemon_a_SOURCES += daemon/report/http.h
daemon_libdaemon_a_SOURCES += daemon/report/page.h
