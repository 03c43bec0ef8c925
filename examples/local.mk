noinst_PROGRAMS += examples/shop
examples_shop_CPPFLAGS = $(BASE_CPPFLAGS)
examples_shop_CFLAGS = $(BASE_CFLAGS) -g
examples_shop_LDADD =

noinst_PROGRAMS += examples/leak_test
examples_leak_test_CPPFLAGS = $(BASE_CPPFLAGS) -I$(top_srcdir)/stub
examples_leak_test_CFLAGS = $(BASE_CFLAGS) -g
examples_leak_test_LDFLAGS = -no-install
examples_leak_test_LDADD = libheapcensus.la
EXTRA_DIST += examples/alerts.yml

noinst_PROGRAMS += examples/quotes
examples_quotes_CPPFLAGS = $(BASE_CPPFLAGS) -I$(top_srcdir)/stub $(DAEMON_CFLAGS)
examples_quotes_CFLAGS = $(BASE_CFLAGS) -g
examples_quotes_LDFLAGS = -no-install
examples_quotes_LDADD = libheapcensus.la -levent
