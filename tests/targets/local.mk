# Small programs with known heaps. They are optimised, as real ones are, and link nothing of ours
# unless they say so.
TARGET_CPPFLAGS = $(BASE_CPPFLAGS) -I$(top_srcdir)/stub
TARGET_CFLAGS = $(BASE_CFLAGS) -O2 -g
TARGET_CXXFLAGS = -std=gnu++17 $(WARNINGS) -pthread -O2 -g
