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

check_PROGRAMS += tests/targets/hidden_table
tests_targets_hidden_table_CPPFLAGS = $(TARGET_CPPFLAGS)
tests_targets_hidden_table_CFLAGS = $(TARGET_CFLAGS)
tests_targets_hidden_table_LDADD =

check_PROGRAMS += tests/targets/cursor
tests_targets_cursor_CPPFLAGS = $(TARGET_CPPFLAGS)
tests_targets_cursor_CFLAGS = $(TARGET_CFLAGS)
tests_targets_cursor_LDFLAGS = -s
tests_targets_cursor_LDADD =

check_PROGRAMS += tests/targets/left_over
tests_targets_left_over_CPPFLAGS = $(TARGET_CPPFLAGS)
tests_targets_left_over_CFLAGS = $(TARGET_CFLAGS)
tests_targets_left_over_LDFLAGS = -s
tests_targets_left_over_LDADD =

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
PUPPET_FILES = tests/targets/puppet.c tests/targets/puppet.h tests/targets/puppet_memory.c
PUPPET_FILES += tests/targets/puppet_threads.c tests/targets/puppet_process.c tests/targets/puppet_kernel.c
check_PROGRAMS += tests/targets/puppet
tests_targets_puppet_SOURCES = $(PUPPET_FILES)
tests_targets_puppet_CPPFLAGS = $(TARGET_CPPFLAGS)
tests_targets_puppet_CFLAGS = $(TARGET_CFLAGS)
tests_targets_puppet_LDADD = -ldl

check_PROGRAMS += tests/targets/puppet_static
tests_targets_puppet_static_SOURCES = $(PUPPET_FILES)
tests_targets_puppet_static_CPPFLAGS = $(TARGET_CPPFLAGS) -DPUPPET_STATIC
tests_targets_puppet_static_CFLAGS = $(TARGET_CFLAGS)
tests_targets_puppet_static_LDFLAGS = -all-static
tests_targets_puppet_static_LDADD =

check_PROGRAMS += tests/targets/puppet_linked
tests_targets_puppet_linked_SOURCES = $(PUPPET_FILES) tests/targets/puppet_library.c
tests_targets_puppet_linked_CPPFLAGS = $(TARGET_CPPFLAGS)
tests_targets_puppet_linked_CFLAGS = $(TARGET_CFLAGS)
tests_targets_puppet_linked_LDFLAGS = -no-install
tests_targets_puppet_linked_LDADD = libheapcensus.la -ldl

check_PROGRAMS += tests/targets/witness
tests_targets_witness_CPPFLAGS = $(TARGET_CPPFLAGS)
tests_targets_witness_CFLAGS = $(TARGET_CFLAGS)
tests_targets_witness_LDADD =
EXTRA_DIST += tests/targets/haskell/Zoo.hs
check_PROGRAMS += tests/targets/ledger
tests_targets_ledger_CPPFLAGS = $(TARGET_CPPFLAGS)
tests_targets_ledger_CFLAGS = $(TARGET_CFLAGS)
tests_targets_ledger_LDADD =

# tests/prepare/allocators.sh and tests/matrix/allocators.sh build these.
EXTRA_DIST += tests/targets/private_pool.c tests/targets/onto_mimalloc.c

# tests/prepare/typed.sh builds these.
EXTRA_DIST += tests/targets/typed
# tests/bench/library_programs.bash builds these.
EXTRA_DIST += tests/targets/libraries

check_PROGRAMS += tests/targets/leaks
tests_targets_leaks_CPPFLAGS = $(TARGET_CPPFLAGS)
tests_targets_leaks_CFLAGS = $(TARGET_CFLAGS)
tests_targets_leaks_LDADD =

check_PROGRAMS += tests/targets/leaky_cycle
tests_targets_leaky_cycle_SOURCES = tests/targets/leaky_cycle.cc
tests_targets_leaky_cycle_CPPFLAGS = $(TARGET_CPPFLAGS)
tests_targets_leaky_cycle_CXXFLAGS = $(TARGET_CXXFLAGS)
tests_targets_leaky_cycle_LDADD =
EXTRA_DIST += tests/targets/haskell/Leak.hs
EXTRA_DIST += tests/targets/haskell/Ledger.hs
EXTRA_DIST += tests/targets/haskell/Service.hs
EXTRA_DIST += tests/targets/go/busy.go
EXTRA_DIST += tests/targets/go/cleanups.go
EXTRA_DIST += tests/targets/go/leak.go
EXTRA_DIST += tests/targets/go/mixed.go
EXTRA_DIST += tests/targets/go/serve.go
EXTRA_DIST += tests/targets/go/tree.go
EXTRA_DIST += tests/targets/go/zoo.go
EXTRA_DIST += tests/targets/known_objects.py tests/targets/web_app.py
EXTRA_DIST += tests/targets/service.py tests/targets/odd_pythons.py tests/targets/values.py

check_PROGRAMS += tests/targets/held
tests_targets_held_CPPFLAGS = $(TARGET_CPPFLAGS)
tests_targets_held_CFLAGS = $(TARGET_CFLAGS)
tests_targets_held_LDADD =

check_PROGRAMS += tests/targets/spanner
tests_targets_spanner_CPPFLAGS = $(TARGET_CPPFLAGS)
tests_targets_spanner_CFLAGS = $(TARGET_CFLAGS)
tests_targets_spanner_LDFLAGS = -no-install
tests_targets_spanner_LDADD = libheapcensus.la

check_PROGRAMS += tests/targets/tricky_heap
tests_targets_tricky_heap_CPPFLAGS = $(TARGET_CPPFLAGS)
tests_targets_tricky_heap_CFLAGS = $(TARGET_CFLAGS)
tests_targets_tricky_heap_LDFLAGS = -rdynamic
tests_targets_tricky_heap_LDADD = -ldl

check_PROGRAMS += tests/targets/stacks
tests_targets_stacks_CPPFLAGS = $(TARGET_CPPFLAGS)
tests_targets_stacks_CFLAGS = $(TARGET_CFLAGS)
tests_targets_stacks_LDADD =

check_PROGRAMS += tests/targets/swapper
tests_targets_swapper_CPPFLAGS = $(TARGET_CPPFLAGS)
tests_targets_swapper_CFLAGS = $(TARGET_CFLAGS)
tests_targets_swapper_LDADD =

check_PROGRAMS += tests/targets/specimens
tests_targets_specimens_CPPFLAGS = $(TARGET_CPPFLAGS)
tests_targets_specimens_CFLAGS = $(TARGET_CFLAGS)
tests_targets_specimens_LDADD =

check_PROGRAMS += tests/targets/specimens_cxx
tests_targets_specimens_cxx_SOURCES = tests/targets/specimens_cxx.cc
tests_targets_specimens_cxx_CPPFLAGS = $(TARGET_CPPFLAGS)
tests_targets_specimens_cxx_CXXFLAGS = $(TARGET_CXXFLAGS)
tests_targets_specimens_cxx_LDADD =
EXTRA_DIST += tests/targets/specimens.rs tests/targets/contents.py

check_PROGRAMS += tests/targets/copies
tests_targets_copies_CPPFLAGS = $(TARGET_CPPFLAGS)
tests_targets_copies_CFLAGS = $(TARGET_CFLAGS)
tests_targets_copies_LDADD =

check_PROGRAMS += tests/targets/swelling
tests_targets_swelling_CPPFLAGS = $(TARGET_CPPFLAGS)
tests_targets_swelling_CFLAGS = $(TARGET_CFLAGS)
tests_targets_swelling_LDADD =

check_PROGRAMS += tests/targets/workers
tests_targets_workers_CPPFLAGS = $(TARGET_CPPFLAGS)
tests_targets_workers_CFLAGS = $(TARGET_CFLAGS)
tests_targets_workers_LDADD =

EXTRA_DIST += tests/targets/incidents
