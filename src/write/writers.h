/* One function for each format, each in the file of its name. */
#pragma once

#include "write/printout.h"

void write_text(const struct printout *out);
void write_folded(const struct printout *out);
void write_tree(const struct printout *out);
void write_functions(const struct printout *out);
void write_bt(const struct printout *out);
void write_json(const struct printout *out);
void write_pprof(const struct printout *out);
void write_speedscope(const struct printout *out);
void write_dot(const struct printout *out);
void write_why(const struct printout *out);
void write_waits(const struct printout *out);
void write_threads(const struct printout *out);
void write_svg(const struct printout *out);
void write_html(const struct printout *out);

/* These are no formats, but the tables of other commands. */
void write_changes(const struct printout *out);
/* The same, after a list of the causes of what rose. */
void write_regressions(const struct printout *out);
void write_runs(const struct printout *out);
void write_matches(const struct printout *out);

void write_changes_json(const struct printout *out);
