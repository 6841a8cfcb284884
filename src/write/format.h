/* The formats that pmp writes. To add one, write its function and list it in format.c. */
#pragma once

#include "profile/profile.h"

#include <stdio.h>

struct format {
    const char *name;
    const char *extensions[2];
    /* Gets a profile that a view has made. Write errors are left on the stream. */
    void (*write)(const struct profile *profile, FILE *stream);
    bool needs_timeline; /* and with it, addresses */
};

/* Ends with an entry that has no name. The first is the default. */
extern const struct format formats[];

/* These return NULL if there is no such format. */
const struct format *format_named(const char *name);
const struct format *format_of_path(const char *path);
/* Whether the extension stands for a kind of file that pmp cannot make, and text would mislead. */
bool format_is_reserved(const char *path);

void write_text(const struct profile *profile, FILE *stream);
void write_folded(const struct profile *profile, FILE *stream);
void write_bt(const struct profile *profile, FILE *stream);
