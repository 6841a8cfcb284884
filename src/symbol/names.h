/* A function's name as people read it. Each of these appends to `shown`, and never nothing. */
#pragma once

#include "util/text.h"

/* Longer mangled names stay as they are: the demangler's stack grows with the name. */
#define NAMES_LONGEST_MANGLED 32768

/* Demangled, for C++ and both Rust schemes. */
void name_full(const char *raw, struct text *shown);
/* Also without parameters, template arguments, versions, clone suffixes and Rust hashes. */
void name_short(const char *raw, struct text *shown);
