#include "cli/help.h"

#include "cli/command_table.h"
#include "cli/option_table.h"

static const char *help_of(const struct option_spec *spec, enum command command)
{
    return command == COMMAND_WATCH && spec->letter == 'o' ? "the store to add to, as FILE.db"
                                                           : spec->help;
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
    int column = fprintf(stream, "\nFormats:");
    for (const struct format *format = formats; format->name; format++) {
        if (command == COMMAND_DIFF && !format->write_difference)
            continue;
        if (column > 68)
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
    for (enum command other = COMMAND_WHY; command == COMMAND_RECORD && (int)other < COMMAND_COUNT;
         other++)
        fprintf(stream, "       pmp %s\n", command_specs[other].usage);
    fprintf(stream, "\n%s", spec->purpose);
    print_options(command, stream);
    if (command <= COMMAND_DIFF || command == COMMAND_TIME)
        print_formats(command, stream);
    fprintf(stream, "\nExamples:\n%s\nEach command has its own --help. See pmp(1) for more.\n",
            spec->examples);
}
