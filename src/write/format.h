/* The formats that pmp writes. To add one, write its function and list it in format.c. */
#pragma once

#include "profile/view.h"
#include "write/page.h"

struct format {
    const char *name;
    const char *extensions[2];
    void (*write)(const struct page *page); /* NULL for the store, which is appended to */
    void (*write_difference)(const struct page *page);
    enum view_shape shape;
    unsigned needs, uses; /* facts: those that it cannot do without, and the others */
    bool hides_small, inverts, binary, is_store;
};

/* Ends with an entry that has no name. The first is the default. */
extern const struct format formats[];

/* These return NULL if there is no such format. */
const struct format *format_named(const char *name);
const struct format *format_of_path(const char *path);

void write_text(const struct page *page);
void write_folded(const struct page *page);
void write_tree(const struct page *page);
void write_functions(const struct page *page);
void write_bt(const struct page *page);
void write_json(const struct page *page);
void write_pprof(const struct page *page);
void write_speedscope(const struct page *page);
void write_dot(const struct page *page);
void write_waits(const struct page *page);
void write_threads(const struct page *page);
void write_svg(const struct page *page);
void write_html(const struct page *page);

/* These are no formats, but the tables of other commands. */
void write_changes(const struct page *page);
void write_runs(const struct page *page);
void write_matches(const struct page *page);
