/* The formats that pmp writes. To add one, write its function and list it in format.c. */
#pragma once

#include "profile/view.h"
#include "write/printout.h"

struct format {
    const char *name;
    const char *extensions[2];
    void (*write)(const struct printout *out); /* NULL for the store, which is appended to */
    void (*write_difference)(const struct printout *out);
    enum view_shape shape;
    unsigned needs, uses;    /* facts: those that it cannot do without, and the others */
    unsigned uses_if_stored; /* more facts, for which no live target is to pay */
    bool difference_skips_idle, marks_stalls;
    bool likes_timeline; /* it says more with one, but not so much as to be worth a large one */
    bool hides_small, inverts; /* it heeds --min, and --invert */
    bool binary, is_store;
    bool is_volatile; /* its file is soon written anew, so it is not worth a sync to the disk */
};

/* Ends with an entry that has no name. The first is the default. */
extern const struct format formats[];

/* These return NULL if there is no such format. */
const struct format *format_named(const char *name);
const struct format *format_of_path(const char *path);

/* Whether it makes sense only for samples that have states and waits. */
bool format_tells_waits(const struct format *format);
