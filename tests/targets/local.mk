# Small programs with known heaps. They are optimised, as real ones are, and link nothing of ours
# unless they say so.
TARGET_CPPFLAGS = $(BASE_CPPFLAGS) -I$(top_srcdir)/stub
TARGET_CFLAGS = $(BASE_CFLAGS) -O2 -g
TARGET_CXXFLAGS = -std=gnu++17 $(WARNINGS) -pthread -O2 -g

check_PROGRAMS += tests/targets/known_heap
tests_targets_known_heap_SOURCES = tests/targets/known_heap.c tests/targets/known_heap.h
tests_targets_known_heap_CPPFLAGS = $(TARGET_CPPFLAGS)
tests_targets_known_heap_CFLAGS = $(TARGET_CFLAGS)
tests_targets_known_heap_LDADD =

check_PROGRAMS += tests/targets/shuffled_tree
tests_targets_shuffled_tree_CPPFLAGS = $(TARGET_CPPFLAGS)
tests_targets_shuffled_tree_CFLAGS = $(TARGET_CFLAGS)
tests_targets_shuffled_tree_LDADD =

check_PROGRAMS += tests/targets/grower
tests_targets_grower_CPPFLAGS = $(TARGET_CPPFLAGS)
tests_targets_grower_CFLAGS = $(TARGET_CFLAGS)
tests_targets_grower_LDADD = -ldl

check_PROGRAMS += tests/targets/guarded
tests_targets_guarded_CPPFLAGS = $(TARGET_CPPFLAGS)
tests_targets_guarded_CFLAGS = $(TARGET_CFLAGS)
tests_targets_guarded_LDADD =
check_PROGRAMS += tests/targets/depot
tests_targets_depot_CPPFLAGS = $(TARGET_CPPFLAGS)
tests_targets_depot_CFLAGS = $(TARGET_CFLAGS)
tests_targets_depot_LDFLAGS = -no-install
tests_targets_depot_LDADD = libheapcensus.la
