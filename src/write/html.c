/* A whole report in one page. This writes the data; the files in web/ draw it. */
#include "write/writers.h"

#include "write/markup.h"
#include "write/time_columns.h"

#include <stdlib.h>

/* Writes a list, with what the statements write for each i below `count`. */
#define WRITE_LIST(name, count, ...)                                                               \
    do {                                                                                           \
        json_open(json, name, '[');                                                                \
        for (uint32_t i = 0; i < (count); i++) {                                                   \
            __VA_ARGS__;                                                                           \
        }                                                                                          \
        json_close(json, ']');                                                                     \
    } while (0)

static void write_frame(struct json *json, const struct profile *profile, uint32_t id)
{
    AUTO_FREE struct text text = {0};
    profile_describe_frame(profile, id, &text);
    json_open(json, NULL, '[');
    json_string(json, NULL, text.data);
    for (int waiting = 0; waiting < 2; waiting++) {
        text_cut(&text, 0);
        text_printf(&text, "#%06x", markup_colour(profile_frame_name(profile, id), waiting));
        json_string(json, NULL, text.data);
    }
    json_close(json, ']');
}

/* A thread's state, and beyond those, that it sleeps for a lock. */
static unsigned condition_of(const struct profile *profile, const struct context *context)
{
    (void)profile;
    return context->activity == ACTIVITY_LOCK ? STATE_COUNT : context->state;
}

static void write_stacks(struct json *json, const struct profile *profile)
{
    WRITE_LIST("frames", profile->frames.count, write_frame(json, profile, i));
    /* A parent is given by how far back it is, which is mostly 1. */
    WRITE_LIST("nodes", profile->nodes.count, {
        const struct node *node = profile_node(profile, i);
        json_integer(json, NULL, node->parent == NO_NODE ? 0 : i - node->parent);
        json_integer(json, NULL, node->frame);
    });
    CLEANUP(intern_deinit) struct intern threads = {0};
    WRITE_LIST("tallies", profile->tallies.count, {
        const struct tally *tally = profile_tally(profile, i);
        uint32_t thread[] = {tally->context.name ? tally->context.name : tally->context.process,
                             (uint32_t)tally->context.tid};
        json_integer(json, NULL, tally->node);
        json_integer(json, NULL, condition_of(profile, &tally->context));
        json_integer(json, NULL, intern_add(&threads, thread, sizeof(thread)));
    });
    WRITE_LIST("threads", threads.count, {
        const uint32_t *thread = intern_key(&threads, i);
        json_open(json, NULL, '[');
        json_string(json, NULL, profile_string(profile, thread[0]));
        json_integer(json, NULL, thread[1]);
        json_close(json, ']');
    });
}

static void write_column(struct json *json, const struct column *column)
{
    json_open(json, NULL, '{');
    json_integer(json, "from", column->from / 1000);
    json_integer(json, "to", column->to / 1000);
    json_integer(json, "rounds", (int64_t)column->rounds);
    WRITE_LIST("cpu", column->intervals > 0 ? CPU_BUCKETS : 0U,
               json_real(json, NULL, (double)column->cpu_use[i] / column->intervals));
    json_close(json, '}');
}

static void write_time(struct json *json, const struct profile *profile)
{
    CLEANUP(columns_deinit) struct columns columns;
    columns_init(&columns, profile);
    WRITE_LIST("columns", columns.columns.count, write_column(json, &columns.columns.items[i]));
    WRITE_LIST("spells", columns.spells.count, {
        const struct column_spell *spell = &columns.spells.items[i];
        json_integer(json, NULL, spell->tally);
        json_integer(json, NULL, spell->first);
        json_integer(json, NULL, spell->length);
        json_integer(json, NULL, (int64_t)spell->samples);
    });
}

#define WRITE_DISTINCT(member) write_distinct(json, profile, #member, offsetof(struct run, member))

static void write_distinct(struct json *json, const struct profile *profile, const char *name,
                           size_t offset)
{
    CLEANUP(intern_deinit) struct intern distinct = {0};
    VEC_FOR (run, profile->runs)
        intern_add(&distinct, (const char *)run + offset, sizeof(uint32_t));
    WRITE_LIST(name, distinct.count,
               json_string(json, NULL,
                           profile_string(profile, *(const uint32_t *)intern_key(&distinct, i))));
}

#define WRITE_SUM(member) write_figure(json, profile, #member, offsetof(struct run, member), false)
#define WRITE_MOST(member) write_figure(json, profile, #member, offsetof(struct run, member), true)

static void write_figure(struct json *json, const struct profile *profile, const char *name,
                         size_t offset, bool most)
{
    uint64_t figure = 0;
    VEC_FOR (run, profile->runs) {
        uint64_t own = *(const uint64_t *)((const char *)run + offset);
        figure = most ? MAX(figure, own) : figure + own;
    }
    json_integer(json, name, (int64_t)figure);
}

static void write_facts(struct json *json, const struct profile *profile)
{
    json_open(json, "facts", '{');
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
        int64_t count = 0;
        VEC_FOR (run, profile->runs)
            count += run->delays[i];
        json_integer(json, NULL, count);
    });
    json_integer(json, "runs", (int64_t)profile->runs.count);
    json_string(json, "version", PACKAGE_VERSION);
    json_close(json, '}');
}

static void write_data(const struct printout *out)
{
    const struct profile *profile = out->profile;
    AUTO_FREE char *waits = NULL;
    size_t size;
    struct printout plain = {.profile = profile,
                             .stream = open_memstream(&waits, &size),
                             .terminal = {.width = 150, .unicode = true}};
    if (!plain.stream)
        out_of_memory();
    if (!(profile_lacks(profile) & FACT_WAITS))
        write_waits(&plain);
    fclose(plain.stream);

    struct json json = {.stream = out->stream, .in_html = true};
    json_open(&json, NULL, '{');
    write_facts(&json, profile);
    write_stacks(&json, profile);
    write_time(&json, profile);
    json_integer(&json, "inverted", out->inverted);
    json_integer(&json, "least", (int64_t)out->least);
    json_string(&json, "waits", waits);
    json_close(&json, '}');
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
