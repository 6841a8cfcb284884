#include "cli/help.h"

#include "cli/option_table.h"

static const char *const introductions[] = {
    [COMMAND_RECORD] =
        "Usage: pmp [record] -p PID... [options]\n"
        "       pmp [record] -b NAME [options]\n"
        "       pmp [record] [options] -- COMMAND...\n"
        "       pmp report [FILE...] [options]     (see pmp report --help)\n"
        "\n"
        "Shows what every thread of a process is doing, running or blocked, as counts of\n"
        "equal stacks. Sleeping threads are not stopped; running ones pause for\n"
        "microseconds.\n",
    [COMMAND_REPORT] =
        "Usage: pmp report [FILE...] [options]\n"
        "\n"
        "Counts the stacks in dumps from gdb, eu-stack, perf script and DTrace, in folded\n"
        "stacks, and in pmp's own text and bt, gzipped or not. No FILE, or -, is standard\n"
        "input.\n",
};

static const char *const examples[] = {
    [COMMAND_RECORD] = "  pmp -p $(pidof mysqld) -n 20 -i 0.5\n"
                       "  pmp -b postgres -d 30 -f folded | flamegraph.pl > postgres.svg\n",
    [COMMAND_REPORT] = "  pmp report gdb.txt -f tree --min 2\n"
                       "  perf script | pmp report -o cpu.pb.gz -o cpu.speedscope.json\n",
};

void help_print(enum command command, FILE *stream)
{
    fputs(introductions[command], stream);
    for (const struct option_spec *spec = option_specs; spec->name; spec++) {
        if (!option_applies(spec, command))
            continue;
        if (spec->heading)
            fprintf(stream, "\n%s:\n", spec->heading);
        char letter[] = {'-', spec->letter, ',', '\0'};
        AUTO_FREE char *spelling =
            xasprintf("--%s %s", spec->name, spec->argument ? spec->argument : "");
        fprintf(stream, "  %3s %-18s%s\n", spec->letter ? letter : "", spelling, spec->help);
    }
    fputs("\nFormats:", stream);
    for (const struct format *format = formats; format->name; format++)
        fprintf(stream, " %s", format->name);
    fprintf(stream, "\n\nExamples:\n%s\nSee pmp(1) for more.\n", examples[command]);
}
