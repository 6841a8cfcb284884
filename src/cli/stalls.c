/* pmp stalls: lists the unusual periods of a history. */
#include "cli/commands.h"

#include "job/history.h"
#include "util/message.h"

int stalls_command(struct options *options, struct error *error)
{
    CLEANUP(source_deinit) struct source source;
    CLEANUP(history_deinit) struct history history = {0};
    CLEANUP(store_close) struct store store = {0};
    if (!source_init_store(&source, options->words.items[0], error) ||
        !store_open(&store, source.path, STORE_READ, error))
        return error->status;
    history_init(&history, &store, &source.selector);
    /* A watch that has seen no stall leaves an empty store. */
    bool is_empty = store_is_empty(&store);
    if (store.failed || (!is_empty && !source_has_runs(&source, &store, &history.outline->runs)))
        return error->status;

    AUTO_FREE struct text lines = {0};

    history_list_stalls(&history, source.path, options->verbose, &lines);
    if (!lines.length && options_display(options).summary)
        message_note("No stalls: no period stands out from the runs around it.");
    outputs_write_table(&options->outputs, printout_text, &(struct printout){.text = &lines},
                        error);
    return error->status;
}
