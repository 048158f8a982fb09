AC_INIT([Stacktally], [0.1.0], [], [stacktally])
AC_PREREQ([2.69])
AC_CONFIG_SRCDIR([common/format/format.h])
AC_CONFIG_HEADERS([config.h])
AC_PROG_CC
AC_CHECK_TOOL([AR], [ar])
AC_CHECK_TOOL([OBJCOPY], [objcopy])
AC_CHECK_TOOL([OBJDUMP], [objdump])
AC_CHECK_TOOL([PKG_CONFIG], [pkg-config])

AC_MSG_CHECKING([for the architecture])
ARCHITECTURE=`$CC -dumpmachine | cut -d- -f1`
AC_MSG_RESULT([$ARCHITECTURE])
AS_CASE([$ARCHITECTURE], [x86_64|aarch64], [], [AC_MSG_ERROR([Stacktally runs on x86-64 and aarch64])])
AC_SUBST([ARCHITECTURE])

# Everything that is missing is reported together, at the end.
missing_debian= missing_fedora=
m4_define([MISSING], [missing_debian="$missing_debian $1" missing_fedora="$missing_fedora $2"])

# NEED(header, library, function, Debian package, Fedora package)
m4_define([NEED], [
  found=no
  AC_CHECK_HEADER([$1], [AC_CHECK_LIB([$2], [$3], [found=yes])])
  AS_IF([test $found = no], [MISSING([$4], [$5])])])

# NEED_MODULE(variable prefix, pkg-config module, Debian package, Fedora package)
m4_define([NEED_MODULE], [
  AC_MSG_CHECKING([for $2])
  AS_IF([test -n "$PKG_CONFIG" && $PKG_CONFIG --exists '$2'],
    [AC_MSG_RESULT([yes])
     $1_CFLAGS=`$PKG_CONFIG --cflags '$2' | sed 's/^-I/-isystem /; s/ -I/ -isystem /g'`
     $1_LIBS=`$PKG_CONFIG --libs '$2'`],
    [AC_MSG_RESULT([no])
     MISSING([$3], [$4])])
  AC_SUBST([$1_CFLAGS]) AC_SUBST([$1_LIBS])])

AS_IF([test -z "$PKG_CONFIG"], [MISSING([pkg-config], [pkgconf-pkg-config])])
NEED_MODULE([GLIB], [glib-2.0 >= 2.68], [libglib2.0-dev], [glib2-devel])
NEED([jansson.h], [jansson], [json_pack], [libjansson-dev], [jansson-devel])
NEED([gelf.h], [elf], [elf_begin], [libelf-dev], [elfutils-libelf-devel])
NEED([libdeflate.h], [deflate], [libdeflate_crc32], [libdeflate-dev], [libdeflate-devel])
NEED([zstd.h], [zstd], [ZSTD_decompress], [libzstd-dev], [libzstd-devel])
NEED([lzma.h], [lzma], [lzma_stream_buffer_decode], [liblzma-dev], [xz-devel])
NEED([libunwind.h], [unwind-$ARCHITECTURE], [_U${ARCHITECTURE}_step], [libunwind-dev], [libunwind-devel])
NEED([perfmon/pfmlib.h], [pfm], [pfm_initialize], [libpfm4-dev], [libpfm-devel])
NEED([Zydis/Zydis.h], [Zydis], [ZydisDecoderDecodeFull], [libzydis-dev], [zydis-devel])
NEED([seccomp.h], [seccomp], [seccomp_syscall_resolve_num_arch], [libseccomp-dev], [libseccomp-devel])
NEED([capstone/capstone.h], [capstone], [cs_open], [libcapstone-dev], [capstone-devel])
NEED([editline/readline.h], [edit], [readline], [libedit-dev], [libedit-devel])
NEED([sqlite3.h], [sqlite3], [sqlite3_serialize], [libsqlite3-dev], [sqlite-devel])

found=no
AC_CHECK_HEADERS([libiberty/demangle.h demangle.h],
  [AC_CHECK_LIB([iberty], [rust_demangle_callback], [found=yes])
   break])
AS_IF([test $found = no], [MISSING([libiberty-dev], [binutils-devel])])

AC_ARG_WITH([libdwarf], [AS_HELP_STRING([--with-libdwarf=PREFIX], [use the libdwarf installed there])],
  [dwarf_roots=$withval/include DWARF_LIBS="-L$withval/lib -Wl,-rpath,$withval/lib"],
  [dwarf_roots="`$CC $CFLAGS -print-sysroot 2>/dev/null`/usr/include /usr/local/include"])
AC_MSG_CHECKING([for libdwarf.h])
for root in $dwarf_roots; do
  for folder in $root/libdwarf-2 $root/libdwarf-1 $root/libdwarf-0 $root/libdwarf/libdwarf-? $root/libdwarf $root; do
    AS_IF([test -z "$DWARF_CFLAGS" && test -f "$folder/libdwarf.h"], [DWARF_CFLAGS="-isystem $folder"])
  done
done
AC_MSG_RESULT([${DWARF_CFLAGS:-no}])
found=no
AS_IF([test -n "$DWARF_CFLAGS"], [AC_CHECK_LIB([dwarf], [dwarf_rnglists_get_rle_head], [found=yes], [], [$DWARF_LIBS])])
AS_IF([test $found = no], [MISSING([libdwarf-dev], [libdwarf-devel])])
DWARF_LIBS="$DWARF_LIBS -ldwarf"
AC_SUBST([DWARF_CFLAGS]) AC_SUBST([DWARF_LIBS])

AC_ARG_WITH([jdk], [AS_HELP_STRING([--with-jdk=HOME], [take jvmti.h from that JDK; "no" leaves Java stacks out])],
  [jdk_homes=$withval], [jdk_homes="$JAVA_HOME /usr/lib/jvm/default-java /usr/lib/jvm/*"])
AC_MSG_CHECKING([for jvmti.h])
for home in $jdk_homes; do
  AS_IF([test -z "$JAVA_CFLAGS" && test -f "$home/include/jvmti.h"],
    [JAVA_CFLAGS="-isystem $home/include -isystem $home/include/linux"])
done
AC_MSG_RESULT([${JAVA_CFLAGS:-no}])
AS_IF([test -z "$JAVA_CFLAGS"],
  [AC_MSG_WARN([Java stacks are left out; for them, install default-jdk-headless (Debian) or java-devel (Fedora)])])
AC_SUBST([JAVA_CFLAGS])

AC_ARG_WITH([valgrind], [AS_HELP_STRING([--with-valgrind=PREFIX], [build the exact modes with the Valgrind installed there; "no" leaves them out])],
  [], [with_valgrind=yes])
AS_CASE([$with_valgrind], [yes|no], [valgrind_module=valgrind], [valgrind_module=$with_valgrind/lib/pkgconfig/valgrind.pc])
AS_CASE([$ARCHITECTURE], [x86_64], [valgrind_cpu=amd64], [valgrind_cpu=arm64])
AC_MSG_CHECKING([for Valgrind 3.16 or later, with its libraries for tools])
AS_IF([test "$with_valgrind" != no && test -n "$PKG_CONFIG" && $PKG_CONFIG --atleast-version=3.16 "$valgrind_module"], [
  valgrind_headers=`$PKG_CONFIG --variable=includedir "$valgrind_module"`
  valgrind_libraries=`$PKG_CONFIG --variable=libdir "$valgrind_module"`/valgrind
  AS_IF([test -f "$valgrind_headers/pub_tool_tooliface.h" && test -f "$valgrind_libraries/libcoregrind-$valgrind_cpu-linux.a"], [
    VALGRIND_CFLAGS="-isystem $valgrind_headers -DVGA_$valgrind_cpu=1 -DVGO_linux=1 -DVGP_${valgrind_cpu}_linux=1 -DVGPV_${valgrind_cpu}_linux_vanilla=1"
    VALGRIND_LIBS="-Wl,-Ttext-segment=`$PKG_CONFIG --variable=valt_load_address "$valgrind_module"` `$PKG_CONFIG --libs "$valgrind_module"`"
    AS_IF([test -f "$valgrind_libraries/libgcc-sup-$valgrind_cpu-linux.a"], [VALGRIND_LIBS="$VALGRIND_LIBS -lgcc-sup-$valgrind_cpu-linux"])])])
AS_IF([test -n "$VALGRIND_LIBS"], [AC_MSG_RESULT([$valgrind_libraries])], [AC_MSG_RESULT([no])
  AC_MSG_WARN([--trace and --comm are left out; for them, install valgrind (Debian) or valgrind-devel and valgrind-tools-devel (Fedora)])])
AC_SUBST([VALGRIND_CFLAGS]) AC_SUBST([VALGRIND_LIBS])

AS_IF([test -n "$missing_debian"], [AC_MSG_ERROR([some packages are missing. Install them with one of:
  apt-get install$missing_debian
  dnf install$missing_fedora])])

# LOADED_LATE(macro, library, function)
m4_define([LOADED_LATE], [
  AC_MSG_CHECKING([for the name by which to load $2])
  saved_libs=$LIBS LIBS="-l$2 $LIBS"
  AC_LINK_IFELSE([AC_LANG_CALL([], [$3])],
    [soname=`$OBJDUMP -p conftest$EXEEXT | sed -n "s/.*NEEDED *\(lib$2.*\)/\1/p"`])
  LIBS=$saved_libs
  AC_MSG_RESULT([$soname])
  AC_DEFINE_UNQUOTED([$1], ["$soname"], [The name by which $2 is loaded.])])
LOADED_LATE([ZYDIS_SONAME], [Zydis], [ZydisGetVersion])
LOADED_LATE([CAPSTONE_SONAME], [capstone], [cs_open])
LOADED_LATE([PFM_SONAME], [pfm], [pfm_initialize])
LOADED_LATE([LIBUNWIND_SONAME], [unwind-$ARCHITECTURE], [_U${ARCHITECTURE}_step])
LOADED_LATE([EDIT_SONAME], [edit], [readline])
LOADED_LATE([SQLITE_SONAME], [sqlite3], [sqlite3_serialize])

found=no
AC_CHECK_HEADER([elfutils/debuginfod.h], [AC_CHECK_LIB([debuginfod], [debuginfod_begin], [found=yes])])
AS_IF([test $found = yes],
  [AC_DEFINE([HAVE_DEBUGINFOD], [1], [Define if debug files can be fetched with libdebuginfod.])
   LOADED_LATE([DEBUGINFOD_SONAME], [debuginfod], [debuginfod_begin])],
  [AC_MSG_WARN([fetching debug files is left out; for it, install libdebuginfod-dev (Debian) or elfutils-debuginfod-client-devel (Fedora)])])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
