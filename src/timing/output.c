#include "timing/output.h"

#include "history/save.h"
#include "output/destination.h"
#include "util/message.h"
#include "util/spell.h"

#include <inttypes.h>

/* The format that has standard output, or NULL. */
static const struct format *format_on_stdout(const struct outputs *outputs)
{
    VEC_FOR (output, outputs->list)
        if (strcmp(output->path, "-") == 0)
            return output->format;
    return NULL;
}

void timing_write(const struct timing_request *request, const struct timing_result *result,
                  struct profile *stacks, struct error *error)
{
    const struct outputs *outputs = request->outputs;
    struct printout table = {.timing = result};
    if (!request->settings.slower) {
        outputs_write_table(outputs, timing_result_write, &table, error);
        return;
    }
    /* Another program is to read any format but text. */
    const struct format *shown = format_on_stdout(outputs);
    if (shown && shown != formats) {
        table.stream = stderr;
        timing_result_write(&table);
    } else if (!destination_write("-", &(struct format){.write = timing_result_write}, &table,
                                  error)) {
        return;
    }

    uint64_t slow = 0, partly_seen = 0, gathered = stacks ? stacks->samples : 0;
    VEC_FOR (function, result->functions) {
        slow += function->sums.slow;
        partly_seen += function->sums.unmatched + function->unfinished + function->throughout;
    }
    if (gathered < slow)
        message_warn("only %" PRIu64 " of the %" PRIu64
                     " slow calls have a stack, as they came too fast; raise --slower",
                     gathered, slow);
    if (!slow)
        message_warn("there are no stacks: no call that was timed whole took %s or longer%s",
                     spell_time(request->settings.slower).text,
                     partly_seen ? "; for those that are stuck, try pmp why" : "");
    if (!stacks)
        return;
    if (shown == formats)
        printf("\nThe stacks of the calls that took %s or longer:\n",
               spell_time(request->settings.slower).text);
    fflush(stdout);
    save_stamp(stacks);
    save_run(outputs, stacks, error);
    outputs_write(outputs, stacks, NULL, error);
}
