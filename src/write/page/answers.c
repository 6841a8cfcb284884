/* The diagnoses of the page's periods, in the words of `why` and `waits`, as HTML. */
#include "write/page/page.h"

#include "write/markup.h"
#include "write/phrases.h"
#include "write/waits.h"
#include "write/why.h"

#include <stdlib.h>

/* A wide window shows about so many characters in a line. */
enum { PAGE_COLUMNS = 170 };
/* The answers with details take at most so many bytes. The mildest stalls then have headlines. */
enum { MOST_DETAILS = 1500000 };

/* Says so if a diagnosis is not of all that was sampled. */
static void write_caveats(FILE *stream, const struct printout *out, const struct profile *shown)
{
    AUTO_FREE struct text text = {0};
    if (out->origin.filters)
        text_printf(&text, "Only of the samples that %s keeps", out->origin.filters);
    if (shown->runs.count < out->profile->runs.count)
        text_printf(&text, "%s the %zu of %zu runs that can tell most",
                    text.length ? ", in" : "Only of", shown->runs.count, out->profile->runs.count);
    if (!text.length)
        return;
    text_add(&text, ":");
    markup_element(stream, "p", "caveat", text.data);
}

static bool has_link(const struct why_line *line)
{
    return line->finding && line->finding->class != CLASS_RUNNING;
}

static void write_lines(FILE *stream, const struct why_lines *lines, bool with_links)
{
    size_t links = 0;
    VEC_FOR (line, lines->list) {
        if (line->label) {
            fprintf(stream, "<div class=\"detail%s\">", line->kind == LINE_BLAME ? " blame" : "");
            markup_element(stream, "b", NULL, line->label);
            markup_element(stream, "span", NULL, line->text + strspn(line->text, " "));
            fputs("</div>\n", stream);
        } else if (line->kind != LINE_GAP) {
            const char *tag = line->kind != LINE_HEADLINE && line != lines->list.items ? "p"
                              : with_links && line == lines->list.items                ? "h2"
                                                                                       : "h3";
            markup_element(stream, tag, NULL, line->text);
        }
        if (with_links && has_link(line))
            fprintf(stream, "<p data-link=\"%zu\"></p>\n", links++);
        else if (with_links && line->finding)
            fputs("<p data-link=\"running\"></p>\n", stream);
    }
}

/* The page's tallies of a finding, and of those that wait behind it. */
static tally_list list_tallies(const struct page *page, const struct diagnosis *diagnosis,
                               const struct finding *root, const tally_list *origins)
{
    tally_list tallies = {0};
    VEC_FOR (finding, diagnosis->findings)
        if (finding == root || finding->behind == (uint32_t)(root - diagnosis->findings.items))
            VEC_FOR (id, finding->tallies)
                VEC_PUSH(tallies, page->samples.tally_of[origins ? origins->items[*id] : *id]);
    return tallies;
}

static bool say_the_same(const struct why_lines *a, const struct why_lines *b)
{
    for (size_t i = 0; a->list.count == b->list.count && i < a->list.count; i++)
        if (strcmp(a->list.items[i].text, b->list.items[i].text) != 0)
            return false;
    return a->list.count == b->list.count;
}

void page_answer(const struct page *page, struct period *period, const struct diagnosis *diagnosis,
                 const tally_list *origins)
{
    CLEANUP(why_lines_deinit)
    struct why_lines brief = why_lay_out(diagnosis, PAGE_COLUMNS, false),
                     full = why_lay_out_in_full(diagnosis);
    period->verdict = diagnosis->verdict;
    period->lost_time = diagnosis_lost_time(diagnosis);
    period->headline = xstrdup(brief.list.items->text);
    VEC_FOR (line, brief.list)
        if (has_link(line))
            VEC_PUSH(period->links, list_tallies(page, diagnosis, line->finding, origins));

    struct printout html = {0};
    printout_open_text(&html, &period->html);
    write_caveats(html.stream, page->out,
                  page->periods.count ? page->out->profile : diagnosis->profile);
    write_lines(html.stream, &brief, true);
    if (diagnosis->verdict != VERDICT_CALM && !say_the_same(&brief, &full)) {
        fputs("<details><summary>All of it, with nothing left out</summary>\n", html.stream);
        write_lines(html.stream, &full, false);
        fputs("</details>\n", html.stream);
    }
    printout_close_text(&html);
}

static int compare_periods(const void *left, const void *right, void *periods)
{
    const struct period *a = (const struct period *)periods + *(const size_t *)left,
                        *b = (const struct period *)periods + *(const size_t *)right;
    return a->lost_time != b->lost_time ? COMPARE(b->lost_time, a->lost_time) : COMPARE(a, b);
}

static struct spelled spell_length(const struct incident *stall)
{
    return phrase_duration(MIN(stall->ended - stall->began, INT64_MAX / MICROSECOND) * MICROSECOND);
}

void page_write_answers(const struct page *page)
{
    FILE *stream = page->out->stream;
    const struct incident *lead = page->periods.items[page->lead].incident;
    fputs("<p id=\"caption\">", stream);
    if (lead)
        fprintf(stream, "The worst stall, from %s for %s:", spell_instant(lead->began).text,
                spell_length(lead).text);
    fputs("</p>\n", stream);

    AUTO_FREE VEC(size_t) order = {0};
    for (size_t i = 0; i < page->periods.count; i++)
        VEC_PUSH(order, i);
    VEC_SORT_WITH(order, compare_periods, page->periods.items);
    size_t size = 0;
    VEC_FOR (place, order) {
        const struct period *period = &page->periods.items[*place];
        fprintf(stream, "<article id=\"answer-%zu\"%s>\n", *place,
                *place == page->lead ? "" : " hidden");
        size += period->html.length;
        if (size <= MOST_DETAILS || !*place || *place == page->lead)
            fputs(period->html.data, stream);
        else
            markup_element(stream, "h2", NULL, period->headline);
        fputs("</article>\n", stream);
    }
}

void page_write_stalls(const struct page *page)
{
    FILE *stream = page->out->stream;
    VEC_FOR (period, page->periods) {
        const struct incident *stall = period->incident;
        if (!stall)
            continue;
        fprintf(stream,
                "<li id=\"stall-%td\"><time>%s</time>, for %s: ", period - page->periods.items,
                spell_instant(stall->began).text, spell_length(stall).text);
        markup_element(stream, "span", NULL,
                       period->verdict == VERDICT_STALL
                           ? period->headline
                           : profile_string(page->out->profile, stall->reason));
        fputs("</li>\n", stream);
    }
}

static bool has_sleepers(const struct profile *profile)
{
    for (uint32_t id = 0; id < profile->tallies.count; id++)
        if (profile_count(profile, id) && profile_tally(profile, id)->context.state > STATE_RUNNING)
            return true;
    return false;
}

void page_list_waits(struct page *page, struct diagnosis *diagnosis)
{
    if ((diagnosis->limits & LIMIT_ONLY_STACKS) || !has_sleepers(diagnosis->profile))
        return;
    diagnose_objects(diagnosis);
    AUTO_FREE struct text text = {0};
    struct printout plain = {.profile = diagnosis->profile,
                             .least = page->out->least,
                             .terminal = {.width = PAGE_COLUMNS, .unicode = true}},
                    html = {0};
    printout_open_text(&plain, &text);
    waits_write(&plain, diagnosis);
    printout_close_text(&plain);
    if (text.length > MOST_DETAILS)
        return;
    printout_open_text(&html, &page->waits);
    fputs("<details id=\"wait-details\">\n"
          "<summary>The waits of the whole time as text, with whole stacks</summary>\n",
          html.stream);
    write_caveats(html.stream, page->out, diagnosis->profile);
    markup_element(html.stream, "pre", NULL, text.data);
    fputs("</details>\n", html.stream);
    printout_close_text(&html);
}
