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
