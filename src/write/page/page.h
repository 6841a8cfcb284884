/*
 * The parts of the page that html.c puts together. The page's script only adds up samples, and
 * picks among answers that the one diagnosis has given here.
 */
#pragma once

#include "diagnosis/diagnose.h"
#include "write/page/columns.h"
#include "write/printout.h"

/* The page knows less of a sample than a profile does, so it has tallies of its own. */
struct page_tally {
    uint32_t kind, thread, node;
};

/* What a sample did, and for whom. All but the activity are places in the page's `texts`. */
struct page_kind {
    uint32_t activity, wait, statement, user, database;
};

/* A connection, or else a thread. The name is a place in `texts`. */
struct page_thread {
    uint64_t number;
    uint32_t name, is_connection;
};

/* A tally has the same number of samples in each of some neighbouring columns. */
struct spell {
    uint32_t tally, first, length;
    uint64_t samples;
};

struct page_samples {
    struct intern texts, kinds, threads, tallies;
    uint32_t *tally_of; /* for each of the profile's tallies, the page's */
    VEC(struct spell) spells;
    bool is_thinned; /* rare stacks and threads stand for others, so their counts are estimates */
};

/* Some neighbouring columns that have been diagnosed together, and the answer. */
struct period {
    size_t first, end;
    const struct incident *incident; /* that it is of, or NULL */
    bool has_parts;                  /* that are periods too */
    enum stall_verdict verdict;
    double lost_time;
    char *headline;
    struct text html;
    VEC(tally_list) links; /* for each finding that the answer links to, the page's tallies */
};

struct page {
    const struct printout *out;
    struct tick_index index;
    column_list columns;
    struct page_samples samples;
    /* The first is the whole time. The others are the incidents, and the times between those. */
    VEC(struct period) periods;
    size_t lead;       /* the one that stands for the whole time */
    struct text waits; /* of the whole time, as HTML */
};

void page_samples_init(struct page_samples *samples, const struct tick_index *index,
                       const column_list *columns);
void page_samples_deinit(struct page_samples *samples);

/* Fills in the periods, the lead and the waits. */
void page_diagnose(struct page *page);
void page_forget_periods(struct page *page);
/* Puts a diagnosis into the period's words. `origins` leads from its tallies to the profile's. */
void page_answer(const struct page *page, struct period *period, const struct diagnosis *diagnosis,
                 const tally_list *origins);
/* Sets the page's waits. */
void page_list_waits(struct page *page, struct diagnosis *diagnosis);

/* These write HTML, which can be read where scripts are blocked. */
void page_write_scope(const struct printout *out);
void page_write_answers(const struct page *page);
void page_write_stalls(const struct page *page);

/* These write what the script draws: a JSON object, and its member on hosts. */
void page_write_data(const struct page *page);
void page_write_hosts(struct json *json, const struct printout *out);

/* Writes a list, with what the statements write for each i below `count`. */
#define WRITE_LIST(name, count, ...)                                                               \
    do {                                                                                           \
        json_open(json, name, '[');                                                                \
        for (uint32_t i = 0; i < (count); i++) {                                                   \
            __VA_ARGS__;                                                                           \
        }                                                                                          \
        json_close(json, ']');                                                                     \
    } while (0)
