AM_CPPFLAGS = -include config.h -I$(srcdir)/src \
	$(UNWIND_CFLAGS) $(DW_CFLAGS) $(ZLIB_CFLAGS) $(LZMA_CFLAGS) $(SQLITE_CFLAGS) \
	$(ZSTD_CFLAGS) $(LZ4_CFLAGS) $(JSON_CFLAGS) $(NCURSES_CFLAGS) $(BPF_CFLAGS) $(CAPSTONE_CFLAGS)
AM_CFLAGS = $(PMP_CFLAGS)
ARFLAGS = cr
pmp_LDADD = libpmp.a $(UNWIND_LIBS) $(DW_LIBS) $(ELF_LIBS) $(ZLIB_LIBS) $(LZMA_LIBS) \
	$(ZSTD_LIBS) $(LZ4_LIBS) $(JSON_LIBS) $(SQLITE_LIBS) -lreadline $(NCURSES_LIBS) $(BPF_LIBS) $(CAPSTONE_LIBS)

bin_PROGRAMS = pmp
pmp_SOURCES = src/main.c

# Every C file under src/ is a part of the library, so a new one needs no line here. Left out are the
# files that are named after the other CPU, the BPF programs, and what cannot be built without those.
if X86_64
other_cpu = aarch64
else
other_cpu = x86_64
endif
if !HAVE_BPF
left_out = src/capture/bpf/% src/timing/%
endif
sources := $(filter-out $(left_out), $(sort $(shell cd $(srcdir) && \
	find src -name '[!.]*.c' ! -name main.c ! -name '*.bpf.c' ! -name '*$(other_cpu)*')))
objects := $(sources:.c=.$(OBJEXT))
dependency_folders := $(addsuffix $(DEPDIR), $(sort $(dir $(objects))))
$(objects): | $(dependency_folders)
$(dependency_folders):
	@$(MKDIR_P) $@
-include $(wildcard $(addsuffix /*.Po, $(dependency_folders)))

noinst_LIBRARIES = libpmp.a
libpmp_a_SOURCES =
libpmp_a_LIBADD = $(objects)
MOSTLYCLEANFILES = $(objects)
distclean-local:
	rm -rf $(dependency_folders)

# The names of the system calls, from the kernel's headers.
src/arch/syscalls.$(OBJEXT): syscall-list.h
CLEANFILES = snapshot.bpf.o snapshot-bpf.h timer.bpf.o timer-bpf.h syscall-list.h schema-sql.h web-files.h
syscall-list.h:
	$(AM_V_GEN)echo '#include <sys/syscall.h>' | $(CC) $(CPPFLAGS) -E -dM - | \
		sed -n 's/^#define __NR_\([a-z0-9_]*\) [0-9][0-9]*$$/SYSCALL(\1)/p' | sort >$@.tmp
	$(AM_V_at)test -s $@.tmp && mv $@.tmp $@

# `embed NAME FILE...` writes the files as one C string.
EMBED = embed() { echo "const char $$1[] = \"\""; shift; (cd $(srcdir) && cat "$$@") | \
	od -An -v -to1 | sed 's/ /\\/g; s/.*/"&"/'; echo ';'; }

src/store/sqlite/schema.$(OBJEXT): schema-sql.h
schema-sql.h: src/store/sqlite/schema.sql
	$(AM_V_GEN)$(EMBED); embed schema_sql src/store/sqlite/schema.sql >$@.tmp && mv $@.tmp $@

BPF_SHARED = src/capture/bpf/copy.bpf.h src/capture/bpf/shared.h
COMPILE_BPF = $(BPF_CC) -target bpf -mcpu=v3 -O2 -g -fdebug-prefix-map=$(abs_srcdir)=. -std=gnu11 -Wall -Wextra \
	-Wno-unused-parameter $(BPF_CFLAGS) -I$(srcdir)/src $(BPF_INCLUDES) -DFOR_$(host_cpu) -o $@ -c
BPF_EMBED = $(EMBED); bpf() { printf 'static _Alignas(8) '; embed $$1_bpf $(abs_builddir)/$$1.bpf.o; }

src/capture/bpf/program.$(OBJEXT): snapshot-bpf.h
snapshot.bpf.o: src/capture/bpf/snapshot.bpf.c $(BPF_SHARED) src/profile/waker.h
	$(AM_V_GEN)$(COMPILE_BPF) $(srcdir)/src/capture/bpf/snapshot.bpf.c
snapshot-bpf.h: snapshot.bpf.o
	$(AM_V_GEN)$(BPF_EMBED); bpf snapshot >$@.tmp && mv $@.tmp $@

src/timing/timer.$(OBJEXT): timer-bpf.h
timer.bpf.o: src/timing/timer.bpf.c $(BPF_SHARED) src/timing/shared.h
	$(AM_V_GEN)$(COMPILE_BPF) $(srcdir)/src/timing/timer.bpf.c
timer-bpf.h: timer.bpf.o
	$(AM_V_GEN)$(BPF_EMBED); bpf timer >$@.tmp && mv $@.tmp $@

WEB = src/write/web
REPORT_JS = $(addprefix $(WEB)/, common.js matcher.js model.js timeline.js address.js chart.js load.js \
	finding.js rankings.js flame.js bands.js cpu.js plot.js hosts.js functions.js facts.js report.js)
WEB_FILES = $(WEB)/svg.css $(WEB)/svg.js $(WEB)/report.html $(WEB)/report.css $(REPORT_JS)
src/write/markup.$(OBJEXT): web-files.h
web-files.h: $(WEB_FILES)
	$(AM_V_GEN)$(EMBED); { embed web_svg_css $(WEB)/svg.css; \
		embed web_svg_js $(WEB)/matcher.js $(WEB)/svg.js; \
		embed web_report_html $(WEB)/report.html; embed web_report_css $(WEB)/report.css; \
		embed web_report_js $(REPORT_JS); } >$@.tmp && mv $@.tmp $@

# For scripts that compile the sources in their own way: these print a line each.
describe:
	@echo $(sources)
	@echo $(AM_CPPFLAGS)
	@echo $(pmp_LDADD) $(LIBS)
.PHONY: describe

# Each function of the demo is to be a frame of its own.
noinst_PROGRAMS = pmp-demo pmp-orders
pmp_demo_SOURCES = demo/demo.c
pmp_demo_CFLAGS = $(AM_CFLAGS) -fno-optimize-sibling-calls
pmp_demo_LDADD =
pmp_orders_SOURCES = demo/orders.c
pmp_orders_CFLAGS = $(pmp_demo_CFLAGS)
pmp_orders_LDADD =

dist_man_MANS = man/pmp.1
nobase_dist_doc_DATA = README.md CHANGELOG.md docs/architecture.md docs/fleet.md docs/performance.md docs/platforms.md docs/safety.md \
	docs/store.md docs/waits.md docs/watch.md docs/page.svg
completiondir = $(datadir)/bash-completion/completions
install-data-local:
	$(MKDIR_P) '$(DESTDIR)$(completiondir)'
	$(INSTALL_DATA) $(srcdir)/scripts/pmp.bash '$(DESTDIR)$(completiondir)/pmp'
uninstall-local:
	rm -f '$(DESTDIR)$(completiondir)/pmp'

examplesdir = $(docdir)/examples
dist_examples_DATA = scripts/examples/pmp.cron scripts/examples/pmp@.service \
	scripts/examples/pmp@.timer scripts/examples/pmp-watch@.service scripts/examples/pmp.rules.yml

SHELL_TESTS = $(TIMING_FREE_TESTS) $(TIMING_SENSITIVE_TESTS)

# These pass however busy the machine is, so scripts/check runs them beside other work.
TIMING_FREE_TESTS = \
	tests/aarch64.test \
	tests/access.test \
	tests/activities.test \
	tests/builds.test \
	tests/cli.test \
	tests/compatibility.test \
	tests/cores.test \
	tests/durable.test \
	tests/dumps.test \
	tests/emulated.test \
	tests/fleet.test \
	tests/formats.test \
	tests/glibc.test \
	tests/go.test \
	tests/goroutines.test \
	tests/helpers.test \
	tests/history.test \
	tests/holders.test \
	tests/imports.test \
	tests/kernels.test \
	tests/later.test \
	tests/layouts.test \
	tests/metrics.test \
	tests/names.test \
	tests/pictures.test \
	tests/project.test \
	tests/python.test \
	tests/readers.test \
	tests/release.test \
	tests/shell.test \
	tests/store.test \
	tests/terminal.test \
	tests/toolchains.test \
	tests/watch.test

# These need pmp or its target to get a CPU, so scripts/check runs each alone.
TIMING_SENSITIVE_TESTS = \
	tests/bpf.test \
	tests/calls.test \
	tests/counts.test \
	tests/differential.test \
	tests/gate.test \
	tests/harmless.test \
	tests/mariadb.test \
	tests/postgres.test \
	tests/sampler.test \
	tests/scenes.test \
	tests/sessions.test \
	tests/stacks.test \
	tests/stopless.test \
	tests/targets.test \
	tests/time.test \
	tests/waits.test \
	tests/wakers.test \
	tests/weights.test \
	tests/why.test

# scripts/check runs some tests again, with another capture or build. --release adds the longer lists.

# With BPF.
BPF_TIMING_FREE_TESTS = tests/layouts.test tests/names.test \
	$(if $(PMP_TEST_RELEASE), tests/glibc.test tests/go.test tests/toolchains.test tests/watch.test)
BPF_TIMING_SENSITIVE_TESTS = tests/counts.test tests/stacks.test tests/why.test \
	$(if $(PMP_TEST_RELEASE), tests/activities.test tests/calls.test tests/differential.test tests/mariadb.test \
	tests/postgres.test tests/sampler.test tests/sessions.test tests/targets.test tests/waits.test)

# With perf events.
PERF_TESTS = tests/counts.test \
	$(if $(PMP_TEST_RELEASE), tests/go.test tests/mariadb.test tests/sessions.test tests/targets.test tests/waits.test)

# As a user would, for their single snapshots.
AUTO_TESTS = tests/layouts.test tests/stacks.test

# Under the sanitizers.
SANITIZED_TIMING_FREE_TESTS = $(if $(PMP_TEST_RELEASE), $(TIMING_FREE_TESTS), \
	tests/cli.test tests/compatibility.test tests/cores.test tests/dumps.test tests/formats.test tests/goroutines.test \
	tests/history.test tests/imports.test tests/python.test tests/readers.test tests/shell.test tests/store.test)
SANITIZED_TIMING_SENSITIVE_TESTS = tests/bpf.test tests/sampler.test \
	$(if $(PMP_TEST_RELEASE), tests/harmless.test tests/sessions.test tests/stopless.test tests/targets.test \
	tests/time.test tests/waits.test tests/wakers.test tests/why.test)

# What scripts/check has `make distcheck` run.
SMOKE_TESTS = $(check_PROGRAMS) tests/cli.test tests/compatibility.test

TESTS = $(check_PROGRAMS) $(SHELL_TESTS)
LOG_DRIVER = env AM_TAP_AWK='$(AWK)' $(SHELL) $(top_srcdir)/build-aux/tap-driver.sh --comments
TEST_LOG_DRIVER = $(LOG_DRIVER)
AM_TESTS_ENVIRONMENT = export PMP='$(abs_builddir)/pmp';

clean-local:
	rm -rf test-cache

if HAVE_CMOCKA
LDADD = $(pmp_LDADD) $(CMOCKA_LIBS)
check_PROGRAMS = \
	tests/unit/compare_test \
	tests/unit/detector_test \
	tests/unit/names_test \
	tests/unit/options_test \
	tests/unit/policy_test \
	tests/unit/procfs_test \
	tests/unit/report_test \
	tests/unit/restart_test \
	tests/unit/sample_test \
	tests/unit/stall_test \
	tests/unit/statement_test
# Their made-up target is in that CPU's assembly.
if X86_64
check_PROGRAMS += tests/unit/round_test tests/unit/unwind_test tests/unit/wakers_test
endif
endif

EXTRA_DIST = $(shell cd $(srcdir) && find src tests -regex '[^.]*\(\.bpf\)?\.\([ch]\|sql\|js\|css\|html\|sh\|test\)') \
	tests/fixtures tests/guest tests/targets \
	README scripts eslint.config.js .ci/run .clang-format .clang-tidy .shellcheckrc
