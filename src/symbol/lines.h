/* Files, lines and inlined calls from a module's DWARF. Only the units that are hit get read. */
#pragma once

#include "symbol/module.h"

/* The strings live as long as the module. */
struct line_frame {
    const char *inlined; /* the inlined function's name; NULL for the function that holds them */
    const char *file;    /* or NULL */
    const char *folder;  /* where it was compiled, which a relative file starts from; or NULL */
    uint32_t line;
};
typedef VEC(struct line_frame) line_frames;

/* NULL if the module has no DWARF. */
struct lines *lines_create(struct module *module);
void lines_destroy(struct lines *lines);

/* Replaces `frames` with those at `address`, outermost first. There is always one. Takes NULL. */
void lines_find(struct lines *lines, uint64_t address, line_frames *frames);
