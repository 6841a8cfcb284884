/* A whole report in one page. This fills in web/report.html, whose scripts draw the data. */
#include "write/writers.h"

#include "write/markup.h"
#include "write/page/page.h"

#include <stdlib.h>

static void fill_in(const struct page *page, const char *place)
{
    const struct printout *out = page->out;
    if (starts_with(place, "{{title}}")) {
        AUTO_FREE struct text title = {0};
        markup_title(out->profile, &title);
        markup_text(out->stream, title.data, title.length);
    } else if (starts_with(place, "{{style}}")) {
        fputs(web_report_css, out->stream);
    } else if (starts_with(place, "{{answers}}")) {
        page_write_answers(page);
    } else if (starts_with(place, "{{stalls}}")) {
        page_write_stalls(page);
    } else if (starts_with(place, "{{scope}}")) {
        page_write_scope(out);
    } else if (starts_with(place, "{{waits}}")) {
        fputs(page->waits.data ? page->waits.data : "", out->stream);
    } else if (starts_with(place, "{{data}}")) {
        page_write_data(page);
    } else if (starts_with(place, "{{script}}")) {
        fputs(web_report_js, out->stream);
    }
}

void write_html(const struct printout *out)
{
    struct page page = {.out = out};
    tick_index_init(&page.index, out->profile);
    page.columns = columns_make(&page.index);
    page_samples_init(&page.samples, &page.index, &page.columns);
    page_diagnose(&page);

    const char *rest = web_report_html;
    for (const char *place; (place = strstr(rest, "{{")); rest = strstr(place, "}}") + 2) {
        fwrite(rest, 1, (size_t)(place - rest), out->stream);
        fill_in(&page, place);
    }
    fputs(rest, out->stream);

    page_forget_periods(&page);
    page_samples_deinit(&page.samples);
    free(page.columns.items);
    tick_index_deinit(&page.index);
}
