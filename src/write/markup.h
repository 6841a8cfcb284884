/* What the pictures share: colours, escaping, and the files of web/ that the build embeds. */
#pragma once

#include "write/printout.h"

extern const char web_svg_css[], web_svg_js[], web_report_html[], web_report_css[], web_report_js[];

/* As 0xRRGGBB. It depends on nothing but the name: warm if it runs, blue if it waits, green in the
 * kernel. */
uint32_t markup_colour(const char *name, bool waiting);
/* Red for more and blue for less, and the paler the smaller the change, or the likelier that it is
 * chance. */
uint32_t markup_colour_of_change(double before, double after);

/* Writes text that is safe in XML and HTML, between tags or in double quotes. */
void markup_text(FILE *stream, const char *text, size_t length);
/* Writes all of `text` so, as an element with that tag and class. */
void markup_element(FILE *stream, const char *tag, const char *class, const char *text);
/* Appends what the profile is of, such as "server on db1". */
void markup_title(const struct profile *profile, struct text *title);
