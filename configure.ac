AC_PREREQ([2.69])
AC_INIT([heapcensus], [0.1.0])
AC_CONFIG_SRCDIR([proto/heapcensus.proto])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_CONFIG_HEADERS([config.h])
AC_CANONICAL_HOST
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AS_CASE([$host], [x86_64-*-linux*], [], [AC_MSG_ERROR([heapcensus needs Linux on x86-64])])

AC_PROG_CC
AC_PROG_CXX
: "${AR_FLAGS=cr}"
AM_PROG_AR
LT_INIT([disable-static])
PKG_PROG_PKG_CONFIG

PKG_CHECK_MODULES([PROTOBUF], [libprotobuf-c >= 1.3])
PKG_CHECK_MODULES([ZSTD], [libzstd])
PKG_CHECK_MODULES([DAEMON], [glib-2.0 >= 2.72 libevent >= 2.1 libevent_pthreads
	openssl libdw libelf jansson libzstd zlib libprotobuf-c])
PKG_CHECK_MODULES([CMOCKA], [cmocka], [],
	[AC_MSG_WARN([cmocka is missing, so "make check" will not build])])
AC_CHECK_LIB([iberty], [cplus_demangle], [DAEMON_LIBS="$DAEMON_LIBS -liberty"],
	[AC_MSG_ERROR([libiberty is missing (Debian: libiberty-dev)])])
AC_CHECK_HEADER([xxhash.h], [], [AC_MSG_ERROR([xxHash is missing (Debian: libxxhash-dev)])])

# A tarball carries the generated code, so only a checkout needs the compiler.
AC_CHECK_PROGS([PROTOC_C], [protoc-c protoc], [false])
AS_IF([test "$PROTOC_C" = false && test ! -f "$srcdir/proto/heapcensus.pb-c.c"],
	[AC_MSG_ERROR([protoc-c is missing (Debian: protobuf-c-compiler)])])

WARNINGS="-Wall -Wextra -Wshadow -Wformat=2 -Wundef -Wvla"
AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [make warnings errors])])
AS_IF([test "$enable_werror" = yes], [WARNINGS="$WARNINGS -Werror"])
AC_SUBST([WARNINGS])

AC_ARG_WITH([sanitizer], [AS_HELP_STRING([--with-sanitizer=LIST],
	[build the daemon and its unit tests with -fsanitize=LIST])])
AS_IF([test -n "$with_sanitizer"],
	[SANITIZE="-fsanitize=$with_sanitizer -fno-sanitize-recover=all -fno-omit-frame-pointer"])
AC_SUBST([SANITIZE])

# With protobuf-c linked in, the library brings nothing else into a target. That takes an archive
# that was built as position-independent code.
AC_MSG_CHECKING([whether libprotobuf-c.a links into a shared library])
saved_CFLAGS=$CFLAGS saved_LIBS=$LIBS
PROTOBUF_EMBEDDED="`$PKG_CONFIG --libs-only-L libprotobuf-c` -l:libprotobuf-c.a -Wl,--exclude-libs,ALL"
CFLAGS="$CFLAGS -fPIC -shared" LIBS=$PROTOBUF_EMBEDDED
AC_LINK_IFELSE([AC_LANG_CALL([], [protobuf_c_message_unpack])], [AC_MSG_RESULT([yes])],
	[AC_MSG_RESULT([no]); PROTOBUF_EMBEDDED=$PROTOBUF_LIBS])
CFLAGS=$saved_CFLAGS LIBS=$saved_LIBS
AC_SUBST([PROTOBUF_EMBEDDED])

AC_CONFIG_FILES([stub/heapcensus.pc Makefile])
AC_OUTPUT
