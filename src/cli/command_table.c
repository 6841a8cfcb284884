#include "cli/command_table.h"

const struct command_spec command_specs[COMMAND_COUNT] = {
    [COMMAND_RECORD] =
        {"record", "sample processes, or a command after --; this is the default", 0, 0,
         "[record] -p PID... | -b NAME",
         "Shows what every thread of a process is doing, running or blocked, as counts of\n"
         "equal stacks. Sleeping threads are read as they lie. Running ones pause for\n"
         "microseconds, or not at all where BPF or perf events are permitted.\n",
         "  pmp -p $(pidof mysqld) -n 20 -i 0.5\n"
         "  pmp -p $(pidof mysqld) -n 20 -f waits --queries\n"
         "  pmp -b postgres -d 30 -o postgres.html\n"
         "  pmp -b mysqld -n 20 -i 0.5 --every 1m --keep 30d -o mysqld.db\n"},
    [COMMAND_WHY] =
        {"why", "say what is wrong, and which connection is to blame", 0, SIZE_MAX,
         "why -p PID... | -b NAME | SOURCE...",
         "Says on one screen what holds up a server's threads, and which connection is to\n"
         "blame. It needs no login, and watches for three seconds unless told otherwise.\n",
         "  pmp why -b mariadbd\n"
         "  pmp why -b postgres -d 10 -o stall.html\n"
         "  pmp why mysqld.db@last\n"},
    [COMMAND_REPORT] =
        {"report", "show stores, core files and other tools' dumps", 0, SIZE_MAX,
         "report [SOURCE...]",
         "Counts the stacks in stores, core files and dumps: those of gdb, lldb, eu-stack,\n"
         "coredumpctl, perf script, bpftrace, bcc, DTrace, Java, Python, Go, Delve, Rust\n"
         "and the sanitizers; folded stacks, pprof and speedscope; and pmp's own formats.\n"
         "Each may be compressed. No SOURCE, or -, is standard input. DB@SELECTOR picks\n"
         "runs: last, or a list of run=, label=, exe=, host=, since=, until=, from=, to=.\n",
         "  pmp report gdb.txt -f tree --min 2\n"
         "  pmp report mysqld.db@since=2h,until=1h -f waits\n"
         "  pmp report core.812 -f waits\n"
         "  pmp report mysqld.db --debuginfod -s\n"
         "  pmp report a.db b.db -o all.db\n"},
    [COMMAND_DIFF] =
        {"diff", "compare two sources", 2, 2, "diff BASE NEW",
         "Says whether NEW costs more than BASE, and in which functions, statements and\n"
         "waits. It leaves out what chance explains. Both are sources, as for pmp report.\n",
         "  pmp diff ci.db@label=base ci.db@label=new --fail-over 10\n"
         "  pmp diff mysqld.db@label=10.6 mysqld.db@label=10.11 --fail-over 20\n"
         "  pmp diff before.folded after.folded -o change.svg\n"},
    [COMMAND_REGRESSIONS] =
        {"regressions", "find what got slower in a store, and when", 1, 1,
         "regressions DB[@SELECTOR]",
         "Compares each version of each executable in a store with the one before it,\n"
         "and finds when a server's load rose and stayed up with no new build.\n",
         "  pmp regressions mysqld.db@since=7d --state running\n"},
    [COMMAND_STALLS] =
        {"stalls", "list the unusual periods of a store", 1, 1, "stalls DB[@SELECTOR]",
         "Lists the unusual periods of a history: when, for how long, and what stood out.\n"
         "Each line ends in a SOURCE for pmp why, report or diff. With -v, the output of\n"
         "pmp watch --exec follows it.\n",
         "  pmp stalls mysqld.db@since=1d\n"},
    [COMMAND_RUNS] = {"runs", "list the runs of a store", 1, 1, "runs DB[@SELECTOR]",
                      "Lists the runs in a store, oldest first.\n",
                      "  pmp runs mysqld.db@since=1h\n"},
    [COMMAND_SEARCH] =
        {"search", "find functions in a store", 2, SIZE_MAX, "search DB[@SELECTOR] WORD...",
         "Finds the functions whose name and file hold all the words, in any case, and\n"
         "the runs that they appear in.\n",
         "  pmp search mysqld.db acquire lock\n"},
    [COMMAND_INIT] =
        {"init", "create a fleet's store in ClickHouse", 1, 1, "init URL [--cluster NAME]",
         "Creates the tables of a fleet's store in ClickHouse. Its URL is then a store\n"
         "like any other. With --cluster, run it on each server of that cluster.\n",
         "  pmp init clickhouse://ch1/pmp\n"
         "  pmp report mysqld.db -o clickhouse://ch1/pmp\n"
         "  pmp stalls clickhouse://ch1/pmp@since=12h\n"},
    [COMMAND_SHELL] = {"shell", "explore at a prompt", 0, SIZE_MAX,
                       "shell [-p PID... | -b NAME | SOURCE...]",
                       "Explores a live process, a store or a dump at a prompt. Type help there.\n",
                       "  pmp shell -b mysqld\n"
                       "  printf 'focus lock\\ntree\\n' | pmp shell mysqld.db@last\n"},
    [COMMAND_TOP] =
        {"top", "show a live view", 0, 0, "top -p PID... | -b NAME",
         "Shows what holds threads up, and the functions, stacks, threads, waits and\n"
         "statements of the last five seconds, refreshed in place. Type ? for its keys.\n",
         "  pmp top -b mysqld\n"},
    [COMMAND_WATCH] =
        {"watch", "sample all the time, and store each stall", 0, 0,
         "watch -p PID... | -b NAME -o DB",
         "Samples all the time, and keeps the last moments in memory. When a stall comes,\n"
         "it stores that with what came before and after, and prints a line. It learns\n"
         "what is usual for the server. SIGUSR1 triggers it at once.\n",
         "  pmp watch -b mariadbd --keep 30d -o mariadbd.db\n"
         "  pmp watch -b mariadbd --metrics /var/lib/prometheus/node-exporter/pmp.prom\n"
         "  pmp watch -b postgres --when 'lock>5 for 2s' --exec 'iostat -x 1 3' -o pg.db\n"},
    [COMMAND_TIME] =
        {"time", "count and time the calls of some functions", 1, SIZE_MAX,
         "time FUNCTION[,...] -p PID... | -b NAME | -- COMMAND...",
         "Counts and times the calls of some functions, for ten seconds or while a COMMAND\n"
         "runs. Unlike the other commands, it patches the target's code in memory, and\n"
         "slows each of those calls by some microseconds. It takes root.\n",
         "  pmp time fdatasync,pwrite64 -b mariadbd\n"
         "  pmp time dispatch_command -b mariadbd --slower 100ms --by query -l 1\n"},
};
