## One Makefile for the whole tree. Each folder's local.am adds to the variables below with +=.

ACLOCAL_AMFLAGS = -I m4
AM_DISTCHECK_CONFIGURE_FLAGS = --with-cuda='$(CUDA_INCLUDE)'

## For programs that see only what a user sees.
PUBLIC_CPPFLAGS = -I$(srcdir)/include
AM_CPPFLAGS = $(PUBLIC_CPPFLAGS) -D_GNU_SOURCE= -I$(srcdir)/src
AM_CPPFLAGS += -DFCU_NVIDIA_HEADERS $(CUDA_CPPFLAGS) -isystem $(srcdir)/build-aux/stand-ins
AM_CFLAGS = -std=c11 $(WARNING_CFLAGS)
## Automake's default adds a flag that ar warns of.
ARFLAGS = cr

lib_LTLIBRARIES = libflatcu.la
libflatcu_la_SOURCES =
libflatcu_la_CPPFLAGS = $(AM_CPPFLAGS) $(COMPILE_ONCE)
libflatcu_la_CFLAGS = $(AM_CFLAGS) -fvisibility=hidden
libflatcu_la_LIBADD = $(SYSTEM_LIBS)
libflatcu_la_LDFLAGS = -version-info 1:0:0 -no-undefined
EXTRA_libflatcu_la_DEPENDENCIES = src/flatcu.gen.map
if OS_WINDOWS
libflatcu_la_CFLAGS += -DFLATCU_BUILDING
## The compiler's own libraries go inside, so that the DLL needs only the system's.
libflatcu_la_LDFLAGS += -Wc,-static
else
## nodelete: threads' destructors and the driver's callbacks may still call in after a dlclose.
## Bsymbolic: it calls its own functions, and never those of another copy in the process.
libflatcu_la_LDFLAGS += -Wl,-z,nodelete,-Bsymbolic -Wl,--version-script=$(srcdir)/src/flatcu.gen.map
endif

include_HEADERS = include/flatcu.h
dist_pkgdata_DATA = api/flatcu.json

## They are written last, since `make install` may be given other folders than configure was.
PACKAGE_FILES = pkgconfig/flatcu.pc cmake/flatcu/flatcu-config.cmake cmake/flatcu/flatcu-config-version.cmake
install-data-hook:
	$(AM_V_at)$(SHELL) $(srcdir)/build-aux/write-package-files '$(DESTDIR)' '$(libdir)' '$(includedir)' '$(pkgdatadir)' \
	    '$(SYSTEM_LIBS)'
uninstall-hook:
	$(AM_V_at)for file in $(PACKAGE_FILES); do rm -f "$(DESTDIR)$(libdir)/$$file"; done

bin_PROGRAMS =
dist_man_MANS =
dist_doc_DATA = LICENSE
check_PROGRAMS =
check_LIBRARIES =
check_LTLIBRARIES =
check_DATA =
EXTRA_PROGRAMS =
TESTS =
CLEANFILES =
EXTRA_DIST = src/exports src/flatcu.gen.map src/driver/declarations.gen.h src/unit.gen.c simulator/unit.gen.c
EXTRA_DIST += build-aux/find-cuda-headers build-aux/cuda-wheels.txt build-aux/stand-ins
EXTRA_DIST += build-aux/amalgamate build-aux/build-libraries build-aux/write-package-files build-aux/templates

## What `make bundle` packs, each at the path that it has here: programs, libraries, files and folders.
BUNDLED =

include src/local.am
## The command has the system's converter too.
flatcu_CPPFLAGS += -iquote $(srcdir)/src
if OS_WINDOWS
flatcu_SOURCES += src/os/windows/unicode.c
else
flatcu_SOURCES += src/os/posix/unicode.c
endif
include simulator/local.am
include tests/local.am
include tests/sim/local.am
include tests/consumers/local.am
include tests/fuzz/local.am
include examples/local.am
include docs/local.am
include bindings/local.am

## Builds all that the tests need, and runs none of them.
.PHONY: check-programs
check-programs: $(lib_LTLIBRARIES) $(check_LIBRARIES) $(check_LTLIBRARIES) $(check_DATA) $(check_PROGRAMS)

EXTRA_DIST += api
EXTRA_DIST += README.md bootstrap scripts
BUNDLED += libflatcu.la include/flatcu.h api/flatcu.json scripts/common.sh scripts/lib scripts/demo.sh
BUNDLED += scripts/bench scripts/gpu $(BUNDLED_PROGRAMS)

## For a GPU host that has no Check, libffi, libtool or network.
.PHONY: bundle
bundle: $(BUNDLED)
	$(AM_V_GEN)STRIP='$(STRIP)' $(srcdir)/scripts/bundle/pack.sh $(srcdir) $^

## For a folder in EXTRA_DIST, automake also copies the build tree's folder of that name.
dist-hook:
	find $(distdir) \( -name '*.o' -o -name '*.lo' -o -name .deps -o -name .libs -o -name .dirstamp \
	    -o -name __pycache__ \) -prune -exec rm -rf {} +
## In EXTRA_DIST, these links would bring the build's objects with them.
	cp -RP $(srcdir)/bindings/rust/flatcu-sys/c $(distdir)/bindings/rust/flatcu-sys

clean-local:
	rm -rf bundle flatcu-bundle.tar.gz
