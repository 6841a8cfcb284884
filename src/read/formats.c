#include "read/formats.h"

extern const struct reader gdb_reader, sanitizer_reader, coredumpctl_reader, eu_stack_reader,
    lldb_reader, rust_reader, goroutines_reader, go_profile_reader, delve_reader, python_reader,
    bpftrace_reader, bcc_reader, perf_reader, dtrace_reader, json_reader, text_reader,
    folded_reader;

const struct reader *const dump_readers[] = {&gdb_reader,
                                             &sanitizer_reader,
                                             &coredumpctl_reader,
                                             &eu_stack_reader,
                                             &lldb_reader,
                                             &rust_reader,
                                             &jstack_reader,
                                             &goroutines_reader,
                                             &go_profile_reader,
                                             &delve_reader,
                                             &python_reader,
                                             &bpftrace_reader,
                                             &bcc_reader,
                                             &perf_reader,
                                             &dtrace_reader,
                                             &json_reader,
                                             &text_reader,
                                             &folded_reader,
                                             NULL};

const char dump_tools[] =
    "those of gdb, lldb, eu-stack, coredumpctl, perf script, bpftrace, bcc, DTrace, Java, "
    "Go, Delve, Python, Rust and the sanitizers, folded stacks, pprof, speedscope, its own text, bt and json, and core files";
