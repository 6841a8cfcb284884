AC_PREREQ([2.69])
AC_INIT([pmp], [1.99.0])
AC_CONFIG_SRCDIR([src/main.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_HEADERS([config.h])
AC_REQUIRE_AUX_FILE([tap-driver.sh])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects tar-ustar -Wall -Werror])
AM_SILENT_RULES([yes])

AC_USE_SYSTEM_EXTENSIONS
AC_PROG_CC
AC_PROG_AWK
AM_PROG_AR
AC_PROG_RANLIB

AC_CANONICAL_HOST
AS_CASE([$host], [x86_64-*linux*], [], [AC_MSG_ERROR([pmp runs only on x86-64 Linux so far])])

m4_ifndef([PKG_PROG_PKG_CONFIG], [m4_fatal([pkg-config is missing: install pkg-config])])
PKG_PROG_PKG_CONFIG
AS_IF([test -z "$PKG_CONFIG"], [AC_MSG_ERROR([pkg-config is missing: install pkg-config])])

dnl PMP_MISSING(DEBIAN-PACKAGE, FEDORA-PACKAGE): all that are missing get named at once.
AC_DEFUN([PMP_MISSING], [debian="$debian $1" fedora="$fedora $2"])
debian= fedora=
PKG_CHECK_MODULES([UNWIND], [libunwind-ptrace libunwind-generic], [],
    [PMP_MISSING([libunwind-dev], [libunwind-devel])])
PKG_CHECK_MODULES([ELF], [libelf], [], [PMP_MISSING([libelf-dev], [elfutils-libelf-devel])])
PKG_CHECK_MODULES([DW], [libdw >= 0.175], [], [PMP_MISSING([libdw-dev], [elfutils-devel])])
PKG_CHECK_MODULES([ZLIB], [zlib], [], [PMP_MISSING([zlib1g-dev], [zlib-devel])])
PKG_CHECK_MODULES([LZMA], [liblzma], [], [PMP_MISSING([liblzma-dev], [xz-devel])])
PKG_CHECK_MODULES([SQLITE], [sqlite3 >= 3.31], [], [PMP_MISSING([libsqlite3-dev], [sqlite-devel])])
PKG_CHECK_MODULES([READLINE], [readline], [], [PMP_MISSING([libreadline-dev], [readline-devel])])
PKG_CHECK_MODULES([NCURSES], [ncursesw], [], [PMP_MISSING([libncurses-dev], [ncurses-devel])])
AC_CHECK_HEADER([uthash.h], [], [PMP_MISSING([uthash-dev], [uthash-devel])])
AC_CHECK_LIB([Zydis], [ZydisDecoderDecodeFull], [], [PMP_MISSING([libzydis-dev], [zydis-devel])])
AC_CHECK_LIB([iberty], [rust_demangle_callback], [],
    [PMP_MISSING([libiberty-dev], [binutils-devel])])
AS_IF([test -n "$debian"], [AC_MSG_ERROR([libraries are missing. Install
  on Debian or Ubuntu:$debian
  on Fedora or RHEL:$fedora])])

AC_CHECK_HEADERS([libiberty/demangle.h linux/openat2.h], [], [], [#define HAVE_DECL_BASENAME 1])
AC_SEARCH_LIBS([pthread_create], [pthread])
AC_SEARCH_LIBS([erfc], [m])

AC_ARG_WITH([debuginfod],
    [AS_HELP_STRING([--without-debuginfod], [leave out the download of debug files])])
debuginfod=no
AS_IF([test "$with_debuginfod" != no], [AC_CHECK_HEADER([elfutils/debuginfod.h], [debuginfod=yes])])
AS_IF([test "$debuginfod" = yes],
    [AC_SEARCH_LIBS([dlopen], [dl])
     AC_DEFINE([HAVE_DEBUGINFOD], [1], [Define to build --debuginfod in.])],
    [test "$with_debuginfod" = yes],
    [AC_MSG_ERROR([--with-debuginfod needs libdebuginfod-dev (elfutils-debuginfod-client-devel)])])

AC_ARG_WITH([bpf], [AS_HELP_STRING([--without-bpf], [leave out the capture that stops no thread])])
AC_ARG_VAR([BPF_CC], [the clang that compiles for BPF])
bpf=no
AS_IF([test "$with_bpf" != no],
    [AC_CHECK_PROGS([BPF_CC], [clang])
     PKG_CHECK_MODULES([BPF], [libbpf >= 1.0], [bpf=yes], [:])
     AC_CHECK_MEMBER([union bpf_iter_link_info.task], [], [bpf=no], [#include <linux/bpf.h>])
     echo 'int x;' | ${BPF_CC:-false} -target bpf -mcpu=v3 -x c -c -o /dev/null - 2>/dev/null || bpf=no])
AS_IF([test "$bpf" = yes],
    [AC_DEFINE([HAVE_BPF], [1], [Define to build --capture bpf in.])
     AC_SUBST([MULTIARCH], [`$CC -print-multiarch 2>/dev/null`])],
    [test "$with_bpf" = yes],
    [AC_MSG_ERROR([--with-bpf needs clang, libbpf-dev (libbpf-devel) and the headers of Linux 6.1])],
    [BPF_LIBS= BPF_CFLAGS=])
AM_CONDITIONAL([HAVE_BPF], [test "$bpf" = yes])

PKG_CHECK_MODULES([CMOCKA], [cmocka], [cmocka=yes], [cmocka="no (install libcmocka-dev)"])
AM_CONDITIONAL([HAVE_CMOCKA], [test "$cmocka" = yes])

PMP_CFLAGS="-std=gnu11 -Wall -Wextra"
for flag in -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat-security -Wundef -Wvla \
    -Wwrite-strings -fstack-protector-strong; do
    saved_CFLAGS=$CFLAGS
    CFLAGS="$CFLAGS -Werror $flag"
    AC_COMPILE_IFELSE([AC_LANG_SOURCE([extern int unused;])], [PMP_CFLAGS="$PMP_CFLAGS $flag"])
    CFLAGS=$saved_CFLAGS
done
AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [make warnings errors])])
AS_IF([test "$enable_werror" = yes], [PMP_CFLAGS="$PMP_CFLAGS -Werror"])
AC_ARG_ENABLE([sanitizers], [AS_HELP_STRING([--enable-sanitizers], [build with ASan and UBSan])])
AS_IF([test "$enable_sanitizers" = yes],
    [PMP_CFLAGS="$PMP_CFLAGS -fsanitize=address,undefined -fno-sanitize-recover=all"])
AC_SUBST([PMP_CFLAGS])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
AC_MSG_NOTICE([pmp $VERSION
  prefix:      $prefix
  compiler:    $CC $CFLAGS
  debuginfod:  $debuginfod
  bpf:         $bpf
  sanitizers:  ${enable_sanitizers:-no}
  unit tests:  $cmocka])
