AC_PREREQ([2.69])
AC_INIT([dwstub], [0.1.0])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_SRCDIR([stub/cli/main.c])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects tar-ustar -Wall -Werror])
AM_SILENT_RULES([yes])

AC_CANONICAL_HOST
AC_USE_SYSTEM_EXTENSIONS
AC_PROG_CC
AM_PROG_AR
AC_PROG_RANLIB
AC_CHECK_TOOL([OBJCOPY], [objcopy])

m4_ifndef([PKG_PROG_PKG_CONFIG],
          [m4_fatal([pkg.m4 is missing: install the package pkg-config])])
PKG_PROG_PKG_CONFIG
AS_IF([test -z "$PKG_CONFIG"],
      [AC_MSG_ERROR([pkg-config is missing: install the package pkg-config])])

dnl DWSTUB_MISSING(WHAT, DEBIAN-PACKAGE)
AC_DEFUN([DWSTUB_MISSING], [AC_MSG_ERROR([$1 is missing: install the package $2])])

AS_CASE([$host],
        [x86_64-*linux*], [host_port=x86],
        [aarch64-*linux*], [host_port=aarch64],
        [AC_MSG_ERROR([dwstub runs on x86-64 and AArch64 Linux, not on $host])])
AM_CONDITIONAL([HOST_X86], [test "$host_port" = x86])
AM_CONDITIONAL([HOST_AARCH64], [test "$host_port" = aarch64])

AC_ARG_ENABLE([static-binary],
              [AS_HELP_STRING([--enable-static-binary],
                              [link one file that needs no library at run time])])
AS_IF([test "$enable_static_binary" = yes],
      [AC_DEFINE([STATIC_BINARY], [1], [Define if no library can be loaded at run time.])
       PKG_CONFIG="$PKG_CONFIG --static"
       CFLAGS="$CFLAGS -ffunction-sections -fdata-sections"
       LDFLAGS="$LDFLAGS -static -Wl,--gc-sections"
       AC_CHECK_LIB([bz2], [BZ2_bzDecompress], [:], [DWSTUB_MISSING([libbz2.a], [libbz2-dev])])])

PKG_CHECK_MODULES([LIBELF], [libelf], [], [DWSTUB_MISSING([libelf], [libelf-dev])])
PKG_CHECK_MODULES([LIBDW], [libdw >= 0.188], [],
                  [DWSTUB_MISSING([libdw 0.188 or later], [libdw-dev])])
PKG_CHECK_MODULES([JANSSON], [jansson], [], [DWSTUB_MISSING([Jansson], [libjansson-dev])])
PKG_CHECK_MODULES([EXPAT], [expat], [], [DWSTUB_MISSING([Expat], [libexpat1-dev])])
PKG_CHECK_MODULES([DEFLATE], [libdeflate], [], [DWSTUB_MISSING([libdeflate], [libdeflate-dev])])
PKG_CHECK_MODULES([LZMA], [liblzma], [], [DWSTUB_MISSING([liblzma], [liblzma-dev])])
PKG_CHECK_MODULES([ZSTD], [libzstd], [], [DWSTUB_MISSING([libzstd], [libzstd-dev])])
PKG_CHECK_MODULES([NETTLE], [nettle], [], [DWSTUB_MISSING([Nettle], [nettle-dev])])
AC_CHECK_HEADER([uthash.h], [], [DWSTUB_MISSING([uthash], [uthash-dev])])
AC_CHECK_DECLS([basename], [], [], [[#include <string.h>]])
AC_CHECK_LIB([iberty], [cplus_demangle], [], [DWSTUB_MISSING([libiberty], [libiberty-dev])])
dnl libiberty has obstack functions too, which do not match the C library's <obstack.h>.
LIBS="-lc $LIBS"
AC_SEARCH_LIBS([pthread_create], [pthread])
dnl The C library keeps base64 with its resolver.
AC_SEARCH_LIBS([__b64_ntop], [resolv])

dnl On every host, since each reads x86 cores. A static link finds only an archive, which Debian
dnl lacks, so one is then built from the distribution's source package.
AC_DEFUN([DWSTUB_BUILD_ZYDIS],
         [AC_CHECK_HEADER([Zycore/Types.h], [], [DWSTUB_MISSING([Zycore], [libzycore-dev])])
          AC_MSG_NOTICE([building a static Zydis in zydis/])
          CC=$CC AR=$AR CPPFLAGS=$CPPFLAGS CFLAGS=$CFLAGS "$srcdir/packaging/static-zydis" zydis ||
              AC_MSG_ERROR([there is no libZydis.a, and none could be built])
          ZYDIS_CFLAGS="-isystem zydis/include -DZYDIS_STATIC_BUILD -DZYCORE_STATIC_BUILD"
          ZYDIS_LIBS=zydis/libZydis.a])
AC_CHECK_LIB([Zydis], [ZydisDecoderDecodeFull], [ZYDIS_LIBS=-lZydis],
             [AS_IF([test "$enable_static_binary" = yes], [DWSTUB_BUILD_ZYDIS],
                    [DWSTUB_MISSING([Zydis 4], [libzydis-dev])])])
AC_SUBST([ZYDIS_CFLAGS])
AC_SUBST([ZYDIS_LIBS])

dnl Capstone disassembles AArch64. Its shared library would take megabytes of relocations at every
dnl start, so the archive is linked, with the entry points of its other architectures left null.
AC_CHECK_LIB([:libcapstone.a], [cs_disasm], [CAPSTONE_LIBS=-l:libcapstone.a],
             [DWSTUB_MISSING([libcapstone.a], [libcapstone-dev])])
for unused in ARM EVM M680X M68K Mips PPC Sparc SystemZ TMS320C64x X86 XCore; do
    CAPSTONE_LIBS="-Wl,--defsym=${unused}_global_init=0,--defsym=${unused}_option=0 $CAPSTONE_LIBS"
done
AC_SUBST([CAPSTONE_LIBS])

dnl Only the header is needed: the library is loaded on first use, which a static binary cannot do.
AC_ARG_WITH([debuginfod],
            [AS_HELP_STRING([--without-debuginfod], [never download debug information])])
AS_IF([test "$with_debuginfod" != no && test "$enable_static_binary" != yes],
      [AC_CHECK_HEADER([elfutils/debuginfod.h],
                       [AC_DEFINE([HAVE_DEBUGINFOD], [1], [Define to use libdebuginfod.])
                        AC_SEARCH_LIBS([dlopen], [dl])],
                       [AS_IF([test "$with_debuginfod" = yes],
                              [DWSTUB_MISSING([libdebuginfod], [libdebuginfod-dev])])])])

PKG_CHECK_MODULES([CHECK], [check], [have_check=yes],
                  [have_check=no
                   AC_MSG_NOTICE([the unit tests need check: install the package check])])
AM_CONDITIONAL([HAVE_CHECK], [test "$have_check" = yes])

AC_ARG_VAR([TEST_TOOLS], [where ./bootstrap check has put the tests' editors and sshd])
: "${TEST_TOOLS:=$(cd "$srcdir" && pwd)/build}"

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [make compiler warnings errors])])
WARNINGS="-Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes"
AS_IF([test "$enable_werror" = yes], [WARNINGS="$WARNINGS -Werror"])
AC_SUBST([WARNINGS])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
