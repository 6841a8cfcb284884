/* A whole report in one page. This writes the data; the files in web/ draw it. */
#include "write/format.h"

#include "analysis/findings.h"
#include "write/markup.h"
#include "write/time_columns.h"

#include <inttypes.h>
#include <stdlib.h>

/* Inside a script element, a < could end it. */
static void write_string(FILE *stream, const char *text)
{
    fputc('"', stream);
    for (; *text; text++)
        if (strchr("\"\\<\n", *text))
            fprintf(stream, "\\u%04x", *text);
        else
            fputc(*text, stream);
    fputc('"', stream);
}

/* Writes `"name":[...],` with what `body` writes for each i below `count`. */
#define WRITE_LIST(name, count, ...)                                                               \
    do {                                                                                           \
        fprintf(stream, "\"%s\":[", name);                                                         \
        for (uint32_t i = 0; i < (count); i++) {                                                   \
            if (i)                                                                                 \
                fputc(',', stream);                                                                \
            __VA_ARGS__;                                                                           \
        }                                                                                          \
        fputs("],\n", stream);                                                                     \
    } while (0)

static void write_frame(const struct profile *profile, uint32_t id, FILE *stream)
{
    AUTO_FREE struct text shown = {0};
    profile_describe_frame(profile, id, &shown);
    const char *name = profile_frame_name(profile, id);
    fputc('[', stream);
    write_string(stream, shown.data);
    fprintf(stream, ",\"#%06x\",\"#%06x\"]", markup_colour(name, false), markup_colour(name, true));
}

/* A thread's state, and beyond those, that it sleeps for a lock. */
static unsigned condition_of(const struct profile *profile, const struct context *context)
{
    enum topic topic = findings_topic(profile, context);
    return topic <= TOPIC_LOCK || topic == TOPIC_LIKE_LOCK ? STATE_COUNT : context->state;
}

static void write_stacks(const struct profile *profile, FILE *stream)
{
    WRITE_LIST("frames", profile->frames.count, write_frame(profile, i, stream));
    /* A parent is given by how far back it is, which is mostly 1. */
    WRITE_LIST("nodes", profile->nodes.count, {
        const struct node *node = profile_node(profile, i);
        fprintf(stream, "%u,%u", node->parent == NO_NODE ? 0 : i - node->parent, node->frame);
    });
    CLEANUP(intern_deinit) struct intern threads = {0};
    WRITE_LIST("tallies", profile->tallies.count, {
        const struct tally *tally = profile_tally(profile, i);
        uint32_t thread[] = {tally->context.name ? tally->context.name : tally->context.process,
                             (uint32_t)tally->context.tid};
        fprintf(stream, "%u,%u,%u", tally->node, condition_of(profile, &tally->context),
                intern_add(&threads, thread, sizeof(thread)));
    });
    WRITE_LIST("threads", threads.count, {
        const uint32_t *thread = intern_key(&threads, i);
        fputc('[', stream);
        write_string(stream, profile_string(profile, thread[0]));
        fprintf(stream, ",%u]", thread[1]);
    });
}

static void write_column(const struct column *column, FILE *stream)
{
    fprintf(stream, "{\"from\":%" PRId64 ",\"to\":%" PRId64 ",\"rounds\":%" PRIu64 ",\"cpu\":[",
            column->from / 1000, column->to / 1000, column->rounds);
    for (size_t i = 0; column->intervals > 0 && i < CPU_BUCKETS; i++)
        fprintf(stream, "%s%.4g", i ? "," : "", (double)column->cpu_use[i] / column->intervals);
    fputs("]}", stream);
}

static void write_time(const struct profile *profile, FILE *stream)
{
    CLEANUP(columns_deinit) struct columns columns;
    columns_init(&columns, profile);
    WRITE_LIST("columns", columns.columns.count, write_column(&columns.columns.items[i], stream));
    WRITE_LIST("spells", columns.spells.count, {
        const struct column_spell *spell = &columns.spells.items[i];
        fprintf(stream, "%u,%u,%u,%" PRIu64, spell->tally, spell->first, spell->length,
                spell->samples);
    });
}

#define WRITE_DISTINCT(member)                                                                     \
    write_distinct(profile, #member, offsetof(struct run, member), stream)

static void write_distinct(const struct profile *profile, const char *name, size_t offset,
                           FILE *stream)
{
    CLEANUP(intern_deinit) struct intern distinct = {0};
    VEC_FOR (run, profile->runs)
        intern_add(&distinct, (const char *)run + offset, sizeof(uint32_t));
    WRITE_LIST(
        name, distinct.count,
        write_string(stream, profile_string(profile, *(const uint32_t *)intern_key(&distinct, i))));
}

#define WRITE_SUM(member)                                                                          \
    write_figure(profile, #member, offsetof(struct run, member), false, stream)
#define WRITE_MOST(member)                                                                         \
    write_figure(profile, #member, offsetof(struct run, member), true, stream)

static void write_figure(const struct profile *profile, const char *name, size_t offset, bool most,
                         FILE *stream)
{
    double figure = 0;
    VEC_FOR (run, profile->runs) {
        double own = (double)*(const int64_t *)((const char *)run + offset);
        figure = most ? MAX(figure, own) : figure + own;
    }
    fprintf(stream, "\"%s\":%.0f,", name, figure);
}

static void write_facts(const struct profile *profile, FILE *stream)
{
    fputs("\"facts\":{", stream);
    WRITE_DISTINCT(host);
    WRITE_DISTINCT(executable);
    WRITE_DISTINCT(label);
    WRITE_DISTINCT(build_id);
    WRITE_DISTINCT(settings);
    WRITE_SUM(rounds);
    WRITE_SUM(samples);
    WRITE_SUM(cpu_time);
    WRITE_SUM(pauses);
    WRITE_SUM(truncated);
    WRITE_SUM(dropped_ticks);
    WRITE_MOST(threads);
    WRITE_MOST(median_pause);
    WRITE_MOST(longest_pause);
    WRITE_LIST("delays", DELAY_BUCKETS, {
        uint64_t count = 0;
        VEC_FOR (run, profile->runs)
            count += run->delays[i];
        fprintf(stream, "%" PRIu64, count);
    });
    fprintf(stream, "\"runs\":%zu,\"version\":\"" PACKAGE_VERSION "\"},\n", profile->runs.count);
}

static void write_data(const struct printout *out)
{
    const struct profile *profile = out->profile;
    AUTO_FREE char *waits = NULL;
    size_t size;
    struct printout plain = {
        .profile = profile, .stream = open_memstream(&waits, &size), .width = 150, .unicode = true};
    if (!plain.stream)
        out_of_memory();
    if (!(profile_lacks(profile) & FACT_WAITS))
        write_waits(&plain);
    fclose(plain.stream);

    fputc('{', out->stream);
    write_facts(profile, out->stream);
    write_stacks(profile, out->stream);
    write_time(profile, out->stream);
    fprintf(out->stream, "\"inverted\":%d,\"least\":%" PRIu64 ",\"waits\":", out->inverted,
            out->least);
    write_string(out->stream, waits);
    fputc('}', out->stream);
}

/* The template has places such as {{data}}. */
void write_html(const struct printout *out)
{
    AUTO_FREE struct text title = {0};
    markup_title(out->profile, &title);
    const char *rest = web_report_html;
    for (const char *place; (place = strstr(rest, "{{")); rest = strstr(place, "}}") + 2) {
        fwrite(rest, 1, (size_t)(place - rest), out->stream);
        if (starts_with(place, "{{title}}"))
            markup_text(out->stream, title.data, title.length);
        else if (starts_with(place, "{{data}}"))
            write_data(out);
        else
            fputs(starts_with(place, "{{style}}") ? web_report_css : web_report_js, out->stream);
    }
    fputs(rest, out->stream);
}
