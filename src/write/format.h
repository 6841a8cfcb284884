/* The formats that pmp writes. To add one, write its function and list it in format.c. */
#pragma once

#include "profile/view.h"
#include "write/page.h"

struct format {
    const char *name;
    const char *extensions[2];
    void (*write)(const struct page *page);
    enum view_shape shape;
    bool hides_small, binary;
};

/* Ends with an entry that has no name. The first is the default. */
extern const struct format formats[];

/* These return NULL if there is no such format. */
const struct format *format_named(const char *name);
const struct format *format_of_path(const char *path);
/* Whether the extension stands for a kind of file that pmp cannot make, and text would mislead. */
bool format_is_reserved(const char *path);

void write_text(const struct page *page);
void write_folded(const struct page *page);
void write_tree(const struct page *page);
void write_functions(const struct page *page);
void write_bt(const struct page *page);
void write_json(const struct page *page);
void write_pprof(const struct page *page);
void write_speedscope(const struct page *page);
void write_dot(const struct page *page);
