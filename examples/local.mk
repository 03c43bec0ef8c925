noinst_PROGRAMS += examples/shop
examples_shop_CPPFLAGS = $(BASE_CPPFLAGS)
examples_shop_CFLAGS = $(BASE_CFLAGS) -g
examples_shop_LDADD =
