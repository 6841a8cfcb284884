#include "cli/help.h"

#include "cli/command_table.h"
#include "cli/option_table.h"

/* An option's line of help. A few commands give an option another default or meaning. */
static const char *help_of(const struct option_spec *spec, enum command command)
{
    static const struct {
        unsigned commands;
        char letter;
        const char *help;
    } exceptions[] = {{IN(WATCH), 'o', "the store to add to, as FILE.db"},
                      {IN(WHY) | IN(TOP), 'n', "stop after N rounds"},
                      {IN(SHELL), 'n', "how many rounds `sample` takes (default 10)"},
                      {IN(WHY), 'i', "between rounds: 0.5, 10ms, 1m (default 50ms)"},
                      {IN(WHY), 'd', "stop after this long (default 3s)"},
                      {IN(TIME), 'd', "stop after this long (default 10s)"},
                      {IN(WHY), 'f', "one of those below (default why)"},
                      {IN(TIME), 'f', "of the slow calls' stacks; see below (default text)"},
                      {COMMANDS_THAT_LIST, 'f', "only text"}};
    for (size_t i = 0; i < COUNT_OF(exceptions); i++)
        if (command_is_in(command, exceptions[i].commands) && exceptions[i].letter == spec->letter)
            return exceptions[i].help;
    return spec->help;
}

static void print_options(enum command command, FILE *stream)
{
    const char *heading = NULL;
    for (const struct option_spec *spec = option_specs; spec->name; spec++) {
        heading = spec->heading ? spec->heading : heading;
        if (!option_applies(spec, command))
            continue;
        if (heading)
            fprintf(stream, "\n%s:\n", heading);
        heading = NULL;
        char letter[] = {'-', spec->letter, ',', '\0'};
        AUTO_FREE char *spelling =
            xasprintf("--%s%s%s", spec->name, option_may_be_bare(spec) ? "" : " ",
                      spec->argument ? spec->argument : "");
        fprintf(stream, "  %3s %-20s%s\n", spec->letter ? letter : "", spelling,
                help_of(spec, command));
    }
}

static void print_formats(enum command command, FILE *stream)
{
    enum { LAST_START = 68 }; /* a name that starts by this column ends within 80 */
    int column = fprintf(stream, "\nFormats:");
    for (const struct format *format = formats; format->name; format++) {
        if ((command == COMMAND_DIFF && !format->write_difference) ||
            (command == COMMAND_TIME && format_tells_waits(format)))
            continue;
        if (column > LAST_START)
            column = fprintf(stream, "\n        ");
        column += fprintf(stream, " %s", format->name);
    }
    fputc('\n', stream);
}

void help_print(enum command command, FILE *stream)
{
    const struct command_spec *spec = &command_specs[command];
    fprintf(stream, "Usage: pmp %s [options]\n", spec->usage);
    if (command == COMMAND_RECORD)
        fputs("       pmp [record] [options] -- COMMAND...\n", stream);
    fprintf(stream, "\n%s", spec->purpose);
    print_options(command, stream);
    if (option_applies(option_named("format"), command) &&
        !command_is_in(command, COMMANDS_THAT_LIST))
        print_formats(command, stream);
    fprintf(stream, "\nExamples:\n%s\npmp --help lists the commands, and man pmp has the rest.\n",
            spec->examples);
}

void help_print_overview(FILE *stream)
{
    static const enum command order[COMMAND_COUNT] = {
        COMMAND_RECORD, COMMAND_WHY,    COMMAND_TOP,   COMMAND_TIME, COMMAND_WATCH,
        COMMAND_STALLS, COMMAND_REPORT, COMMAND_SHELL, COMMAND_DIFF, COMMAND_REGRESSIONS,
        COMMAND_RUNS,   COMMAND_SEARCH, COMMAND_INIT};
    fputs("Usage: pmp [COMMAND] [options]    Shows what every thread of a process is doing.\n"
          "\n"
          "  pmp -p $(pidof mysqld) -n 20 -i 0.5     count equal stacks in 20 rounds\n"
          "  pmp why -b mysqld                       say what holds the server up\n"
          "\n"
          "Commands:\n",
          stream);
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        fprintf(stream, "  %-13s%s\n", command_specs[order[i]].name, command_specs[order[i]].brief);
    fputs("\nFor a command's options, try pmp record --help. man pmp has the rest.\n", stream);
}
