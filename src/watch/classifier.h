/*
 * Gives each sample of a running sampler its category. Its stacks have no names yet, so those that
 * are new are copied out, named and judged; the others are looked up.
 */
#pragma once

#include "diagnosis/thread_counter.h"
#include "symbol/catalog.h"
#include "watch/when.h"

/* A target can name its waits, so there are bounds. Those past the first bound are one "other". */
enum { MOST_WAIT_NAMES = 100, LONGEST_WAIT_NAME = 100, NO_WAIT_NAME = 0 };

struct sample_class {
    struct category category;
    uint32_t activity;
    uint32_t wait;    /* a place in `wait_names` */
    uint32_t matches; /* a bit for each condition whose regex a frame matches */
};

struct classifier {
    const when_list *conditions;
    void (*rename)(const char *raw, struct text *shown); /* for the regexes; or NULL */
    uint32_t programs;                                   /* see activity_judge_more() */

    VEC(uint32_t) by_tally;   /* the id of its situation, plus one */
    struct intern situations; /* each with its struct sample_class */
    struct intern object_names;
    struct intern wait_names; /* as --by wait has them; they are never forgotten */
};

/* Both are borrowed. */
void classifier_init(struct classifier *classifier, const when_list *conditions,
                     void (*rename)(const char *raw, struct text *shown));
/* Also for when the dictionary has been replaced: it can be used again afterwards. */
void classifier_forget(struct classifier *classifier);
void classifier_deinit(struct classifier *classifier);

/* Gets to know the tallies of those moments. */
void classifier_learn(struct classifier *classifier, const struct profile *dictionary,
                      struct catalog *catalog, struct thread_counter *counter,
                      const struct moment *moments, size_t count);
struct sample_class classifier_class(const struct classifier *classifier, uint32_t tally);
