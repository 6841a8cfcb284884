/* pmp stalls: lists the unusual periods of a history. */
#include "cli/commands.h"

#include "job/fleet_history.h"
#include "job/history.h"
#include "util/message.h"

static bool list_local(const struct source *source, bool with_outputs, struct text *lines,
                       struct error *error)
{
    CLEANUP(history_deinit) struct history history = {0};
    CLEANUP(store_close) struct store store;
    if (!store_open(&store, source->path, STORE_READ, error))
        return false;
    history_init(&history, &store, &source->selector);
    /* A watch that has seen no stall leaves an empty store. */
    bool is_empty = store_is_empty(&store);
    if (store.failed || (!is_empty && !source_has_runs(source, &store, &history.outline->runs)))
        return false;
    history_list_stalls(&history, source->path, with_outputs, lines);
    return true;
}

int stalls_command(struct options *options, struct error *error)
{
    CLEANUP(source_deinit) struct source source;
    AUTO_FREE struct text lines = {0};
    if (!source_init_store(&source, options->words.items[0], error) ||
        !(source.is_fleet ? fleet_history_list(&source, &lines, error)
                          : list_local(&source, options->verbose, &lines, error)))
        return error->status;
    if (!lines.length && options_display(options).summary)
        message_note("No stalls: no period stands out from the runs around it.");
    outputs_write_table(&options->outputs, printout_text, &(struct printout){.text = &lines},
                        error);
    return error->status;
}
