AM_CPPFLAGS = -include config.h -I$(srcdir)/src \
	$(UNWIND_CFLAGS) $(DW_CFLAGS) $(ZLIB_CFLAGS) $(LZMA_CFLAGS) $(SQLITE_CFLAGS) \
	$(NCURSES_CFLAGS) $(BPF_CFLAGS) $(CAPSTONE_CFLAGS)
AM_CFLAGS = $(PMP_CFLAGS)
ARFLAGS = cr
LDADD = libpmp.a $(UNWIND_LIBS) $(DW_LIBS) $(ELF_LIBS) $(ZLIB_LIBS) $(LZMA_LIBS) \
	$(SQLITE_LIBS) -lreadline $(NCURSES_LIBS) $(BPF_LIBS) $(CAPSTONE_LIBS)

bin_PROGRAMS = pmp
pmp_SOURCES = src/main.c

noinst_LIBRARIES = libpmp.a
libpmp_a_SOURCES = \
	src/activity/judge.c src/activity/judge.h \
	src/activity/pattern.c src/activity/pattern.h \
	src/activity/sleep.c src/activity/sleep.h \
	src/activity/table.c src/activity/table.h \
	src/analysis/blame.c src/analysis/blame.h \
	src/analysis/census.c src/analysis/census.h \
	src/analysis/compare.c src/analysis/compare.h \
	src/analysis/comparison.c src/analysis/comparison.h \
	src/analysis/cpu_use.c src/analysis/cpu_use.h \
	src/analysis/detector.c src/analysis/detector.h \
	src/analysis/findings.c src/analysis/findings.h \
	src/analysis/loads.c src/analysis/loads.h \
	src/analysis/matches.c src/analysis/matches.h \
	src/analysis/parties.c src/analysis/parties.h \
	src/analysis/stalls.c src/analysis/stalls.h \
	src/analysis/track.c src/analysis/track.h \
	src/analysis/troubles.c src/analysis/troubles.h \
	src/analysis/usual.c src/analysis/usual.h \
	src/analysis/versions.c src/analysis/versions.h \
	src/analysis/wakers.c src/analysis/wakers.h \
	src/arch/accessor.h \
	src/arch/cpu.h \
	src/arch/instruction.h \
	src/arch/syscalls.c src/arch/syscalls.h \
	src/capture/call_table.c src/capture/call_table.h \
	src/capture/capture.c src/capture/capture.h \
	src/capture/capturer.h \
	src/capture/core_capturer.c src/capture/core_capturer.h \
	src/capture/live/backlog.c src/capture/live/backlog.h \
	src/capture/live/capturer.c src/capture/live/capturer.h \
	src/capture/live/cut_reader.c src/capture/live/cut_reader.h \
	src/capture/live/priority.c src/capture/live/priority.h \
	src/capture/live/thread_list.c src/capture/live/thread_list.h \
	src/capture/live/thread_reader.c src/capture/live/thread_reader.h \
	src/capture/live/turn.c src/capture/live/turn.h \
	src/capture/pauses.c src/capture/pauses.h \
	src/capture/process.c src/capture/process.h \
	src/capture/process_set.c src/capture/process_set.h \
	src/capture/ptrace/launch.c src/capture/ptrace/launch.h \
	src/capture/ptrace/stop_policy.c src/capture/ptrace/stop_policy.h \
	src/capture/ptrace/stopped.h \
	src/capture/ptrace/tracer.c src/capture/ptrace/tracer.h \
	src/capture/settings.h \
	src/capture/stack_copier.c src/capture/stack_copier.h \
	src/capture/syscall_restart.c src/capture/syscall_restart.h \
	src/cli/command_line.c src/cli/command_line.h \
	src/cli/command_table.c src/cli/command_table.h \
	src/cli/commands.h \
	src/cli/defaults.c src/cli/defaults.h \
	src/cli/diff.c \
	src/cli/help.c src/cli/help.h \
	src/cli/init.c \
	src/cli/option_table.c src/cli/option_table.h \
	src/cli/options.c src/cli/options.h \
	src/cli/record.c \
	src/cli/regressions.c \
	src/cli/report.c \
	src/cli/runs.c \
	src/cli/search.c \
	src/cli/stalls.c \
	src/cli/time.c \
	src/cli/top.c \
	src/cli/values.c src/cli/values.h \
	src/cli/watch.c \
	src/cli/why.c \
	src/elf/dynamic.c src/elf/dynamic.h \
	src/elf/image.c src/elf/image.h \
	src/elf/symtab.c src/elf/symtab.h \
	src/fleet/address.c src/fleet/address.h \
	src/fleet/definitions.c src/fleet/definitions.h \
	src/fleet/dictionary.c src/fleet/dictionary.h \
	src/fleet/filter.c src/fleet/filter.h \
	src/fleet/fleet.c src/fleet/fleet.h \
	src/fleet/http.c src/fleet/http.h \
	src/fleet/rows.c src/fleet/rows.h \
	src/fleet/runs.c src/fleet/runs.h \
	src/fleet/send.c src/fleet/send.h \
	src/fleet/sums.c src/fleet/sums.h \
	src/fleet/tables.c src/fleet/tables.h \
	src/job/fleet_history.c src/job/fleet_history.h \
	src/job/fleet_reading.c src/job/fleet_reading.h \
	src/job/history.c src/job/history.h \
	src/job/live_run.c src/job/live_run.h \
	src/job/merge.c src/job/merge.h \
	src/job/outputs.c src/job/outputs.h \
	src/job/progress.c src/job/progress.h \
	src/job/query.c src/job/query.h \
	src/job/record.c src/job/record.h \
	src/job/regressions.c src/job/regressions.h \
	src/job/renaming.c src/job/renaming.h \
	src/job/requirements.c src/job/requirements.h \
	src/job/save.c src/job/save.h \
	src/job/search.c src/job/search.h \
	src/job/shipping.c src/job/shipping.h \
	src/job/source.c src/job/source.h \
	src/job/sources.c src/job/sources.h \
	src/profile/activity.h \
	src/profile/coarsen_waits.c src/profile/coarsen_waits.h \
	src/profile/count.c src/profile/count.h \
	src/profile/cut.c src/profile/cut.h \
	src/profile/derive.c src/profile/derive.h \
	src/profile/graph.c src/profile/graph.h \
	src/profile/join.c src/profile/join.h \
	src/profile/node_table.c src/profile/node_table.h \
	src/profile/profile.c src/profile/profile.h \
	src/profile/run.h \
	src/profile/sample.h \
	src/profile/session.h \
	src/profile/subset.c src/profile/subset.h \
	src/profile/tree.c src/profile/tree.h \
	src/profile/view.c src/profile/view.h \
	src/profile/wait.c src/profile/wait.h \
	src/profile/waker.h \
	src/profile/waking.c src/profile/waking.h \
	src/read/backtrace.c src/read/backtrace.h \
	src/read/bcc.c \
	src/read/bpftrace.c \
	src/read/builder.c src/read/builder.h \
	src/read/coredumpctl.c \
	src/read/dtrace.c \
	src/read/dump.c src/read/dump.h \
	src/read/escapes.c src/read/escapes.h \
	src/read/eu_stack.c \
	src/read/folded.c \
	src/read/gdb.c \
	src/read/go_profile.c \
	src/read/goroutines.c src/read/goroutines.h \
	src/read/input.c src/read/input.h \
	src/read/java_round.c src/read/java_round.h \
	src/read/jstack.c \
	src/read/layout.c src/read/layout.h \
	src/read/line_cache.c src/read/line_cache.h \
	src/read/lldb.c \
	src/read/perf.c \
	src/read/perf_line.c src/read/perf_line.h \
	src/read/prefix.c src/read/prefix.h \
	src/read/reader.h \
	src/read/rust.c \
	src/read/sanitizer.c \
	src/read/scrub.c src/read/scrub.h \
	src/read/settings.h \
	src/read/strangers.c src/read/strangers.h \
	src/read/syntax.c src/read/syntax.h \
	src/read/text.c \
	src/runtime/exports.c src/runtime/exports.h \
	src/runtime/glibc_cancel.c src/runtime/glibc_cancel.h \
	src/runtime/glibc_locks.c src/runtime/glibc_locks.h \
	src/runtime/go.c src/runtime/go.h \
	src/runtime/mysql.c src/runtime/mysql.h \
	src/runtime/mysql_locks.c src/runtime/mysql_locks.h \
	src/runtime/postgres.c src/runtime/postgres.h \
	src/runtime/server.c src/runtime/server.h \
	src/runtime/session_copy.h \
	src/runtime/sql_lexer.c src/runtime/sql_lexer.h \
	src/runtime/sql_statement.h \
	src/runtime/statement_shape.c src/runtime/statement_shape.h \
	src/sample/core_run.c src/sample/core_run.h \
	src/sample/profile_sink.c src/sample/profile_sink.h \
	src/sample/program.c src/sample/program.h \
	src/sample/resolve.c src/sample/resolve.h \
	src/sample/round.c src/sample/round.h \
	src/sample/sampler.c src/sample/sampler.h \
	src/sample/schedule.c src/sample/schedule.h \
	src/sample/settings.h \
	src/sample/skew.c src/sample/skew.h \
	src/sample/stack_interner.c src/sample/stack_interner.h \
	src/sample/summary.c src/sample/summary.h \
	src/sample/wakings.c src/sample/wakings.h \
	src/sample/watchdog.c src/sample/watchdog.h \
	src/shell/completion.c src/shell/completion.h \
	src/shell/prompt.c src/shell/prompt.h \
	src/shell/redirection.c src/shell/redirection.h \
	src/shell/sample_verbs.c \
	src/shell/setting_verbs.c \
	src/shell/shell.c src/shell/shell.h \
	src/shell/show_verbs.c \
	src/shell/state.c src/shell/state.h \
	src/shell/thread_id.c src/shell/thread_id.h \
	src/shell/verb.h \
	src/shell/verb_table.c src/shell/verb_table.h \
	src/store/append.c \
	src/store/appender.c src/store/appender.h \
	src/store/db.c src/store/db.h \
	src/store/list.c \
	src/store/load.c \
	src/store/loader.c src/store/loader.h \
	src/store/open.c \
	src/store/outline.c \
	src/store/prune.c \
	src/store/schema.c src/store/schema.h \
	src/store/selector.c src/store/selector.h \
	src/store/store.h \
	src/symbol/catalog.c src/symbol/catalog.h \
	src/symbol/debugfile.c src/symbol/debugfile.h \
	src/symbol/debuginfod.c src/symbol/debuginfod.h \
	src/symbol/global_naming.c src/symbol/global_naming.h \
	src/symbol/globals.c src/symbol/globals.h \
	src/symbol/inlining.c src/symbol/inlining.h \
	src/symbol/lines.c src/symbol/lines.h \
	src/symbol/module.c src/symbol/module.h \
	src/symbol/names.c src/symbol/names.h \
	src/symbol/naming.c src/symbol/naming.h \
	src/symbol/perfmap.c src/symbol/perfmap.h \
	src/symbol/shorten.c src/symbol/shorten.h \
	src/symbol/space.c src/symbol/space.h \
	src/target/access.c src/target/access.h \
	src/target/command.c src/target/command.h \
	src/target/core.c src/target/core.h \
	src/target/core_file.c src/target/core_file.h \
	src/target/core_notes.c src/target/core_notes.h \
	src/target/finder.c src/target/finder.h \
	src/target/live.c src/target/live.h \
	src/target/maps.c src/target/maps.h \
	src/target/memory.c src/target/memory.h \
	src/target/process_identity.c src/target/process_identity.h \
	src/target/procfs.c src/target/procfs.h \
	src/target/quota.c src/target/quota.h \
	src/target/roots.c src/target/roots.h \
	src/target/sockets.c src/target/sockets.h \
	src/target/target.c src/target/target.h \
	src/target/task.c src/target/task.h \
	src/terminal/pager.c src/terminal/pager.h \
	src/terminal/terminal.c src/terminal/terminal.h \
	src/timing/request.h src/timing/timing.h \
	src/top/controls.c src/top/controls.h \
	src/top/layout.c src/top/layout.h \
	src/top/pages.c src/top/pages.h \
	src/top/recent.c src/top/recent.h \
	src/top/screen.c src/top/screen.h \
	src/top/tables.c src/top/tables.h \
	src/top/top.c src/top/top.h \
	src/unwind/fde_index.c src/unwind/fde_index.h \
	src/unwind/flow.c src/unwind/flow.h \
	src/unwind/frame_pointer.c src/unwind/frame_pointer.h \
	src/unwind/goroutine.h \
	src/unwind/libdw_step.c \
	src/unwind/libunwind_step.c \
	src/unwind/recipe.h \
	src/unwind/rules.c src/unwind/rules.h \
	src/unwind/stack_copy.h \
	src/unwind/table.h \
	src/unwind/walk.c src/unwind/walk.h \
	src/util/alloc.c src/util/alloc.h \
	src/util/brackets.c src/util/brackets.h \
	src/util/clock.h \
	src/util/error.c src/util/error.h \
	src/util/file.c src/util/file.h \
	src/util/intern.c src/util/intern.h \
	src/util/interrupt.c src/util/interrupt.h \
	src/util/json.c src/util/json.h \
	src/util/message.c src/util/message.h \
	src/util/parse.c src/util/parse.h \
	src/util/regex.c src/util/regex.h \
	src/util/spell.c src/util/spell.h \
	src/util/text.c src/util/text.h \
	src/util/thread_map.c src/util/thread_map.h \
	src/util/words.c src/util/words.h \
	src/wait/blockers.c src/wait/blockers.h \
	src/wait/classify.c src/wait/classify.h \
	src/wait/lock_holders.c src/wait/lock_holders.h \
	src/wait/mysql_blockers.c src/wait/mysql_blockers.h \
	src/wait/postgres_blockers.c src/wait/postgres_blockers.h \
	src/wait/resumed_call.c src/wait/resumed_call.h \
	src/wait/server_waits.c src/wait/server_waits.h \
	src/wait/sessions.c src/wait/sessions.h \
	src/watch/classifier.c src/watch/classifier.h \
	src/watch/episode.c src/watch/episode.h \
	src/watch/hook.c src/watch/hook.h \
	src/watch/ring.c src/watch/ring.h \
	src/watch/saver.c src/watch/saver.h \
	src/watch/triggers.c src/watch/triggers.h \
	src/watch/watch.c src/watch/watch.h \
	src/watch/when.c src/watch/when.h \
	src/write/bt.c \
	src/write/calls.c \
	src/write/changes.c \
	src/write/destination.c src/write/destination.h \
	src/write/dot.c \
	src/write/folded.c \
	src/write/format.c src/write/format.h \
	src/write/functions.c \
	src/write/html.c \
	src/write/json.c \
	src/write/listing.c \
	src/write/markup.c src/write/markup.h \
	src/write/one_function.h \
	src/write/page.h \
	src/write/page_data.c \
	src/write/page_finding.c \
	src/write/page_hosts.c \
	src/write/page_scope.c \
	src/write/page_waits.c \
	src/write/phrases.c src/write/phrases.h \
	src/write/pprof.c \
	src/write/printout.c src/write/printout.h \
	src/write/remarks.c src/write/remarks.h \
	src/write/runs.c \
	src/write/speedscope.c \
	src/write/stack_lines.c src/write/stack_lines.h \
	src/write/stalls.c src/write/stalls.h \
	src/write/svg.c \
	src/write/svg_heading.c src/write/svg_heading.h \
	src/write/table.c src/write/table.h \
	src/write/text.c \
	src/write/threads.c \
	src/write/time_columns.c src/write/time_columns.h \
	src/write/tree.c \
	src/write/waits.c \
	src/write/why.c \
	src/write/writers.h

if X86_64
libpmp_a_SOURCES += src/arch/x86_64.c src/arch/x86_64_accessor.c src/arch/x86_64_decoder.c \
	src/arch/x86_64_decoder.h src/arch/x86_64_instruction.c src/capture/ptrace/stopped_x86_64.c
else
libpmp_a_SOURCES += src/arch/aarch64.c src/arch/aarch64_accessor.c src/arch/aarch64_decoder.c \
	src/arch/aarch64_decoder.h src/arch/aarch64_instruction.c src/capture/ptrace/stopped_aarch64.c
endif

# The names of the system calls, from the kernel's headers.
src/arch/syscalls.$(OBJEXT): syscall-list.h
CLEANFILES = cut.bpf.o cut-bpf.h timer.bpf.o timer-bpf.h syscall-list.h schema-sql.h web-files.h
syscall-list.h:
	$(AM_V_GEN)echo '#include <sys/syscall.h>' | $(CC) $(CPPFLAGS) -E -dM - | \
		sed -n 's/^#define __NR_\([a-z0-9_]*\) [0-9][0-9]*$$/SYSCALL(\1)/p' | sort >$@.tmp
	$(AM_V_at)test -s $@.tmp && mv $@.tmp $@

# `embed NAME FILE...` writes the files as one C string.
EMBED = embed() { echo "const char $$1[] = \"\""; shift; (cd $(srcdir) && cat "$$@") | \
	od -An -v -to1 | sed 's/ /\\/g; s/.*/"&"/'; echo ';'; }

src/store/schema.$(OBJEXT): schema-sql.h
schema-sql.h: src/store/schema.sql
	$(AM_V_GEN)$(EMBED); embed schema_sql src/store/schema.sql >$@.tmp && mv $@.tmp $@

libpmp_a_SOURCES += src/capture/bpf/cut.c src/capture/bpf/cut.h src/capture/bpf/program.h \
	src/capture/bpf/record_reader.c src/capture/bpf/record_reader.h src/capture/bpf/shared.h \
	src/capture/bpf/wishes.c src/capture/bpf/wishes.h
if HAVE_BPF
libpmp_a_SOURCES += src/capture/bpf/program.c \
	src/timing/body.c src/timing/body.h \
	src/timing/functions.c src/timing/functions.h \
	src/timing/output.c src/timing/output.h \
	src/timing/plan.c src/timing/plan.h \
	src/timing/probes.c src/timing/probes.h \
	src/timing/result.c src/timing/result.h \
	src/timing/shared.h \
	src/timing/slow_calls.c src/timing/slow_calls.h \
	src/timing/timer.c src/timing/timer.h \
	src/timing/unfinished.c src/timing/unfinished.h \
	src/timing/timing.c
else
libpmp_a_SOURCES += src/capture/bpf/no_program.c
endif

BPF_SHARED = src/capture/bpf/copy.bpf.h src/capture/bpf/shared.h
COMPILE_BPF = $(BPF_CC) -target bpf -mcpu=v3 -O2 -g -fdebug-prefix-map=$(abs_srcdir)=. -std=gnu11 -Wall -Wextra \
	-Wno-unused-parameter $(BPF_CFLAGS) -I$(srcdir)/src $(BPF_INCLUDES) -DFOR_$(host_cpu) -o $@ -c
BPF_EMBED = $(EMBED); bpf() { printf 'static _Alignas(8) '; embed $$1_bpf $(abs_builddir)/$$1.bpf.o; }

src/capture/bpf/program.$(OBJEXT): cut-bpf.h
cut.bpf.o: src/capture/bpf/cut.bpf.c $(BPF_SHARED) src/profile/waker.h
	$(AM_V_GEN)$(COMPILE_BPF) $(srcdir)/src/capture/bpf/cut.bpf.c
cut-bpf.h: cut.bpf.o
	$(AM_V_GEN)$(BPF_EMBED); bpf cut >$@.tmp && mv $@.tmp $@

src/timing/timer.$(OBJEXT): timer-bpf.h
timer.bpf.o: src/timing/timer.bpf.c $(BPF_SHARED) src/timing/shared.h
	$(AM_V_GEN)$(COMPILE_BPF) $(srcdir)/src/timing/timer.bpf.c
timer-bpf.h: timer.bpf.o
	$(AM_V_GEN)$(BPF_EMBED); bpf timer >$@.tmp && mv $@.tmp $@

WEB = src/write/web
REPORT_JS = $(WEB)/common.js $(WEB)/matcher.js $(WEB)/model.js $(WEB)/flame.js $(WEB)/timeline.js \
	$(WEB)/stalls.js $(WEB)/bands.js $(WEB)/cpu.js $(WEB)/plot.js $(WEB)/wait_groups.js $(WEB)/waits.js \
	$(WEB)/hosts.js $(WEB)/functions.js $(WEB)/facts.js $(WEB)/report.js
WEB_FILES = $(WEB)/svg.css $(WEB)/svg.js $(WEB)/report.html $(WEB)/report.css $(REPORT_JS)
src/write/markup.$(OBJEXT): web-files.h
web-files.h: $(WEB_FILES)
	$(AM_V_GEN)$(EMBED); { embed web_svg_css $(WEB)/svg.css; \
		embed web_svg_js $(WEB)/matcher.js $(WEB)/svg.js; \
		embed web_report_html $(WEB)/report.html; embed web_report_css $(WEB)/report.css; \
		embed web_report_js $(REPORT_JS); } >$@.tmp && mv $@.tmp $@

# For scripts that compile the sources in their own way: these print a line each.
describe:
	@echo $(libpmp_a_SOURCES)
	@echo $(AM_CPPFLAGS)
	@echo $(LDADD) $(LIBS)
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
nobase_dist_doc_DATA = README.md docs/architecture.md docs/fleet.md docs/performance.md docs/platforms.md docs/safety.md \
	docs/store.md docs/waits.md docs/watch.md docs/mariadb.svg
completiondir = $(datadir)/bash-completion/completions
install-data-local:
	$(MKDIR_P) '$(DESTDIR)$(completiondir)'
	$(INSTALL_DATA) $(srcdir)/scripts/pmp.bash '$(DESTDIR)$(completiondir)/pmp'
uninstall-local:
	rm -f '$(DESTDIR)$(completiondir)/pmp'

examplesdir = $(docdir)/examples
dist_examples_DATA = scripts/examples/pmp.cron scripts/examples/pmp@.service \
	scripts/examples/pmp@.timer scripts/examples/pmp-watch@.service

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
	tests/helpers.test \
	tests/history.test \
	tests/kernels.test \
	tests/later.test \
	tests/layouts.test \
	tests/names.test \
	tests/pictures.test \
	tests/project.test \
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
	tests/harmless.test \
	tests/mariadb.test \
	tests/postgres.test \
	tests/sampler.test \
	tests/sessions.test \
	tests/stacks.test \
	tests/targets.test \
	tests/time.test \
	tests/waits.test \
	tests/wakers.test \
	tests/weights.test \
	tests/why.test

# Those that sample, which scripts/check --full runs once more with BPF.
BPF_TIMING_FREE_TESTS = tests/glibc.test tests/go.test tests/layouts.test \
	tests/names.test tests/toolchains.test tests/watch.test
BPF_TIMING_SENSITIVE_TESTS = tests/calls.test tests/counts.test tests/differential.test \
	tests/mariadb.test tests/postgres.test tests/sampler.test tests/sessions.test tests/stacks.test \
	tests/targets.test tests/waits.test tests/why.test tests/activities.test

# Those that are worth their time once more, under the sanitizers.
SANITIZED_TIMING_SENSITIVE_TESTS = tests/bpf.test tests/harmless.test tests/sampler.test \
	tests/sessions.test tests/targets.test tests/time.test tests/waits.test tests/wakers.test tests/why.test

# What scripts/check has `make distcheck` run.
SMOKE_TESTS = $(check_PROGRAMS) tests/cli.test tests/compatibility.test

TESTS = $(check_PROGRAMS) $(SHELL_TESTS)
LOG_DRIVER = env AM_TAP_AWK='$(AWK)' $(SHELL) $(top_srcdir)/build-aux/tap-driver.sh --comments
TEST_LOG_DRIVER = $(LOG_DRIVER)
AM_TESTS_ENVIRONMENT = export PMP='$(abs_builddir)/pmp';

clean-local:
	rm -rf test-cache

if HAVE_CMOCKA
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
	tests/unit/statement_test
# Their made-up target is in that CPU's assembly.
if X86_64
check_PROGRAMS += tests/unit/round_test tests/unit/unwind_test tests/unit/wakers_test
endif
tests_unit_compare_test_LDADD = $(LDADD) $(CMOCKA_LIBS)
tests_unit_detector_test_LDADD = $(LDADD) $(CMOCKA_LIBS)
tests_unit_names_test_LDADD = $(LDADD) $(CMOCKA_LIBS)
tests_unit_options_test_LDADD = $(LDADD) $(CMOCKA_LIBS)
tests_unit_policy_test_LDADD = $(LDADD) $(CMOCKA_LIBS)
tests_unit_procfs_test_LDADD = $(LDADD) $(CMOCKA_LIBS)
tests_unit_report_test_LDADD = $(LDADD) $(CMOCKA_LIBS)
tests_unit_restart_test_LDADD = $(LDADD) $(CMOCKA_LIBS)
tests_unit_round_test_LDADD = $(LDADD) $(CMOCKA_LIBS)
tests_unit_sample_test_LDADD = $(LDADD) $(CMOCKA_LIBS)
tests_unit_statement_test_LDADD = $(LDADD) $(CMOCKA_LIBS)
tests_unit_unwind_test_LDADD = $(LDADD) $(CMOCKA_LIBS)
tests_unit_wakers_test_LDADD = $(LDADD) $(CMOCKA_LIBS)
endif

EXTRA_DIST = src/timing/timer.bpf.c src/capture/bpf/copy.bpf.h src/capture/bpf/cut.bpf.c src/store/schema.sql $(WEB_FILES) $(SHELL_TESTS) tests/harness.sh tests/lib.sh tests/machine.sh tests/clickhouse.sh tests/chdb.js tests/guest tests/servers.sh tests/stalls.sh tests/jam.sh tests/dumps.sh tests/accuracy.sh tests/targets tests/fuzz \
	tests/fixtures tests/browser.js tests/firefox.js eslint.config.js tests/unit/unit.h tests/unit/made_up.h README scripts .ci/run .clang-format .clang-tidy .shellcheckrc
