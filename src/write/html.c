/* A whole report in one page. This fills in web/report.html, whose scripts draw the data. */
#include "write/writers.h"

#include "write/markup.h"
#include "write/page.h"

#include <stdlib.h>

static void write_title(const struct printout *out)
{
    AUTO_FREE struct text title = {0};
    markup_title(out->profile, &title);
    markup_text(out->stream, title.data, title.length);
}

static void write_style(const struct printout *out)
{
    fputs(web_report_css, out->stream);
}

static void write_script(const struct printout *out)
{
    fputs(web_report_js, out->stream);
}

void write_html(const struct printout *out)
{
    static const struct {
        const char *place;
        void (*write)(const struct printout *out);
    } parts[] = {{"{{title}}", write_title},
                 {"{{style}}", write_style},
                 {"{{finding}}", page_write_finding},
                 {"{{scope}}", page_write_scope},
                 {"{{wait-details}}", page_write_wait_details},
                 {"{{data}}", page_write_data},
                 {"{{script}}", write_script}};
    const char *rest = web_report_html;
    for (const char *place; (place = strstr(rest, "{{")); rest = strstr(place, "}}") + 2) {
        fwrite(rest, 1, (size_t)(place - rest), out->stream);
        for (size_t i = 0; i < COUNT_OF(parts); i++)
            if (starts_with(place, parts[i].place))
                parts[i].write(out);
    }
    fputs(rest, out->stream);
}
