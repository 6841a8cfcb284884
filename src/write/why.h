/* Puts a diagnosis into words, on one screen. Its first line is the main finding. */
#pragma once

#include "write/why_lines.h"

/* struct why_lines explains `width` and `wraps`. */
struct why_lines why_lay_out(const struct diagnosis *diagnosis, size_t width, bool wraps);
/* The same with every row, and with no line cut. */
struct why_lines why_lay_out_in_full(const struct diagnosis *diagnosis);

/* As JSON spells an enum stall_verdict. */
extern const char *const why_verdict_names[];

/* Whether a finding is one of the answer's own paragraphs. */
bool why_has_headline(const struct diagnosis *diagnosis, const struct finding *finding);

/* Writes the same as one JSON object, on one line. `stall` may be NULL; its strings are in
 * `strings`. */
void why_write_json(FILE *stream, const struct diagnosis *diagnosis, const struct profile *strings,
                    const struct incident *stall);
