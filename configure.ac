AC_PREREQ([2.69])
AC_INIT([pmp], [3.0.0])
AC_CONFIG_SRCDIR([src/main.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_HEADERS([config.h])
AC_REQUIRE_AUX_FILE([tap-driver.sh])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects tar-ustar -Wall -Wno-portability -Werror])
AM_SILENT_RULES([yes])

AC_USE_SYSTEM_EXTENSIONS
AC_PROG_CC
AC_PROG_AWK
AM_PROG_AR
AC_PROG_RANLIB

AC_CANONICAL_HOST
AS_CASE([$host], [x86_64-*linux*|aarch64-*linux*], [],
    [AC_MSG_ERROR([pmp runs only on Linux, on x86-64 and AArch64])])
AM_CONDITIONAL([X86_64], [test "$host_cpu" = x86_64])

m4_ifndef([PKG_PROG_PKG_CONFIG], [m4_fatal([pkg-config is missing: install pkg-config])])
PKG_PROG_PKG_CONFIG
AS_IF([test -z "$PKG_CONFIG"], [AC_MSG_ERROR([pkg-config is missing: install pkg-config])])

AC_ARG_ENABLE([static], [AS_HELP_STRING([--enable-static], [link a program that needs no library])])
AS_IF([test "$enable_static" = yes],
    [PKG_CONFIG="$PKG_CONFIG --static" LDFLAGS="$LDFLAGS -static"
     AS_IF([test "$with_debuginfod" = yes], [AC_MSG_ERROR([a static program cannot load libdebuginfod])])
     with_debuginfod=no
     AC_DEFINE([IS_STATIC], [1], [Define if the program is to load no library.])])

dnl PMP_MISSING(DEBIAN-PACKAGE, FEDORA-PACKAGE): all that are missing get named at once.
AC_DEFUN([PMP_MISSING], [debian="$debian $1" fedora="$fedora $2"])
dnl PMP_NEEDS(PREFIX, MODULE, OLDEST-VERSION, DEBIAN-PACKAGE, FEDORA-PACKAGE)
AC_DEFUN([PMP_NEEDS],
    [PKG_CHECK_MODULES([$1], [$2 >= $3], [],
        [AS_IF([found=`$PKG_CONFIG --modversion $2 2>/dev/null`],
            [old="$old
  $2 is $found, and pmp needs $3 or later"], [PMP_MISSING([$4], [$5])])])])
debian= fedora= old=
dnl From this version on, libdw reads the tables of code that signs its return addresses.
AS_IF([test "$host_cpu" = aarch64], [oldest_libdw=0.180], [oldest_libdw=0.176])
PMP_NEEDS([UNWIND], [libunwind-ptrace], [1.3], [libunwind-dev], [libunwind-devel])
PMP_NEEDS([ELF], [libelf], [0.176], [libelf-dev], [elfutils-libelf-devel])
PMP_NEEDS([DW], [libdw], [$oldest_libdw], [libdw-dev], [elfutils-devel])
PMP_NEEDS([ZLIB], [zlib], [1.2.9], [zlib1g-dev], [zlib-devel])
PMP_NEEDS([LZMA], [liblzma], [5.0], [liblzma-dev], [xz-devel])
PMP_NEEDS([ZSTD], [libzstd], [1.3], [libzstd-dev], [libzstd-devel])
PMP_NEEDS([LZ4], [liblz4], [1.8], [liblz4-dev], [lz4-devel])
PMP_NEEDS([JSON], [json-c], [0.13], [libjson-c-dev], [json-c-devel])
PMP_NEEDS([SQLITE], [sqlite3], [3.26], [libsqlite3-dev], [sqlite-devel])
PMP_NEEDS([NCURSES], [ncursesw], [6.0], [libncurses-dev], [ncurses-devel])
AS_IF([test "$host_cpu" = x86_64],
    [PMP_NEEDS([CAPSTONE], [capstone], [4.0.2], [libcapstone-dev], [capstone-devel])])
AC_CHECK_LIB([readline], [rl_callback_sigcleanup], [:], [PMP_MISSING([libreadline-dev], [readline-devel])],
    [$NCURSES_LIBS])
AC_CHECK_HEADER([uthash.h], [], [PMP_MISSING([uthash-dev], [uthash-devel])])
AC_CHECK_LIB([unistring], [u16_to_u8], [], [PMP_MISSING([libunistring-dev], [libunistring-devel])])
AC_CHECK_LIB([iberty], [cplus_demangle_v3_callback], [], [PMP_MISSING([libiberty-dev], [binutils-devel])])
AS_IF([test -n "$debian"], [AC_MSG_ERROR([libraries are missing. Install
  on Debian or Ubuntu:$debian
  on Fedora or RHEL:$fedora])])
AS_IF([test -n "$old"], [AC_MSG_ERROR([libraries are too old:$old])])
AC_CHECK_FUNC([reallocarray], [], [AC_MSG_ERROR([the C library is too old: pmp needs glibc 2.28 or later])])
AC_CHECK_FUNCS([rust_demangle_callback])
UNWIND_LIBS="$UNWIND_LIBS `$PKG_CONFIG --libs libunwind-generic`"

dnl To load Capstone's tables for all its CPUs would take a tenth of a snapshot's time. So where there is
dnl an archive, the other CPUs' entry points are defined as nothing, and the linker leaves their code out.
AS_IF([test "$host_cpu" = x86_64],
    [archive=`$PKG_CONFIG --variable=libdir capstone`/libcapstone.a
     AS_IF([test -e "$archive"],
        [CAPSTONE_LIBS="`${NM:-nm} -u $archive 2>/dev/null | sed -n -E -e /X86_/d \
            -e 's/.* U (@<:@A-Z@:>@@<:@A-Za-z0-9@:>@*_(global_init|option))$/-Wl,--defsym=\1=0/p' | sort -u | xargs` $archive"])])

AC_CHECK_HEADERS([libiberty/demangle.h linux/openat2.h], [], [], [#define HAVE_DECL_BASENAME 1])
AC_SEARCH_LIBS([pthread_create], [pthread])
AC_SEARCH_LIBS([erfc], [m])
AC_SEARCH_LIBS([__b64_pton], [resolv])

AC_ARG_WITH([debuginfod],
    [AS_HELP_STRING([--without-debuginfod], [leave out the download of debug files])])
debuginfod=no
AS_IF([test "$with_debuginfod" != no], [AC_CHECK_HEADER([elfutils/debuginfod.h], [debuginfod=yes])])
AS_IF([test "$debuginfod" = yes],
    [AC_SEARCH_LIBS([dlopen], [dl])
     AC_DEFINE([HAVE_DEBUGINFOD], [1], [Define to build --debuginfod in.])],
    [test "$with_debuginfod" = yes],
    [AC_MSG_ERROR([--with-debuginfod needs libdebuginfod-dev (elfutils-debuginfod-client-devel)])])

AC_ARG_WITH([curl], [AS_HELP_STRING([--without-curl], [leave out stores in ClickHouse])])
curl=no
AS_IF([test "$with_curl" != no && test "$enable_static" != yes], [AC_CHECK_HEADER([curl/curl.h], [curl=yes])])
AS_IF([test "$curl" = yes],
    [AC_SEARCH_LIBS([dlopen], [dl])
     AC_DEFINE([HAVE_CURL], [1], [Define to build stores in ClickHouse in.])],
    [test "$with_curl" = yes],
    [AC_MSG_ERROR([--with-curl needs libcurl4-openssl-dev (libcurl-devel), and a program that is not static])])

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
     AC_SUBST([BPF_INCLUDES], [`$CC $CPPFLAGS -E -v - </dev/null 2>&1 |
        sed -n '/^@%:@include </,/^End/ s|^ /|-idirafter /|p' | xargs`])],
    [test "$with_bpf" = yes],
    [AC_MSG_ERROR([--with-bpf needs clang, libbpf-dev (libbpf-devel) 1.0 or later, and the headers of Linux 6.1])],
    [BPF_LIBS= BPF_CFLAGS=
     test "$with_bpf" = no || bpf="no (it takes clang, libbpf 1.0 and the headers of Linux 6.1)"])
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
  ClickHouse:  $curl
  Rust names:  $ac_cv_func_rust_demangle_callback
  sanitizers:  ${enable_sanitizers:-no}
  unit tests:  $cmocka])
