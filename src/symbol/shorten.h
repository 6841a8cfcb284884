/* Cuts a demangled C++ or Rust name down to its scopes and its own name. */
#pragma once

#include "util/text.h"

/* Whether a name that was not mangled reads as C++ or Rust. Other languages' stay as they are. */
bool shorten_applies(const char *name);

/* Appends the short name; or the whole name, if nothing would be left of it. */
void shorten(const char *name, struct text *shown);
