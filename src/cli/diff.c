/* pmp diff: what changed between two sources. */
#include "cli/commands.h"

#include "cli/render.h"
#include "cli/source.h"

#include <stdlib.h>

int diff_run(struct options *options)
{
    CLEANUP(sources_deinit) source_list sources;
    int status = sources_init(&sources, &options->words);
    if (status || !render_check(options))
        return status ? status : EXIT_FAILURE;
    AUTO_PROFILE struct profile *base = sources_read(&sources.items[BASE], 1, options);
    AUTO_PROFILE struct profile *new = base ? sources_read(&sources.items[NEW], 1, options) : NULL;
    if (!new)
        return EXIT_FAILURE;
    return render_difference(options, (const struct profile *[]){base, new},
                             (const char *[]){sources.items[BASE].name, sources.items[NEW].name},
                             NULL);
}
