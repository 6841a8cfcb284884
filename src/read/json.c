/*
 * Stacks in JSON: pmp's call tree, which is d3-flame-graph's too; speedscope's format; and that of
 * the JDK's Thread.dump_to_file. The lines are gathered like those of any dump, so a pasted file
 * reads as a clean one does, and json-c parses them at the end.
 */
#include "read/formats.h"
#include "read/syntax.h"

#include <inttypes.h>
#include <json.h>
#include <math.h>
#include <stdlib.h>

/* json-c needs some twenty times a file's size in memory, and frees what is nested by recursion.
 * The depth is enough for any stack that pmp has sampled. */
enum { LARGEST_MIB = 64, DEEPEST_TREE = 17000 };

static json_object *member(json_object *object, const char *key, json_type type)
{
    json_object *value = NULL;
    json_object_object_get_ex(object, key, &value);
    return json_object_is_type(value, type) ? value : NULL;
}

static struct span text_of(json_object *object, const char *key)
{
    json_object *value = member(object, key, json_type_string);
    return span_of(value ? json_object_get_string(value) : "");
}

static size_t length_of(json_object *array)
{
    return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

/* Returns a negative number for anything else. */
static double number_of(json_object *value)
{
    bool is_number =
        json_object_is_type(value, json_type_int) || json_object_is_type(value, json_type_double);
    return is_number && isfinite(json_object_get_double(value)) ? json_object_get_double(value)
                                                                : -1;
}

static uint64_t count_of(struct builder *builder, double number)
{
    if (number < 0)
        builder_fail(
            builder,
            "a count in its JSON is missing or negative, or less than the sum of its children's");
    return (uint64_t)llround(MIN(MAX(number, 0), 2.0 * BUILDER_MOST_SAMPLES));
}

static uint32_t frame_of(struct builder *builder, json_object *object)
{
    return builder_frame(builder, &(struct frame_text){.name = text_of(object, "name"),
                                                       .file = text_of(object, "file"),
                                                       .line = (uint64_t)json_object_get_int64(
                                                           member(object, "line", json_type_int))});
}

/* `path` has the frames from the root of the tree. */
static void add_path(struct builder *builder, const frame_list *path, bool is_inverted,
                     uint64_t count)
{
    builder_begin_unnamed(builder);
    for (size_t i = 0; count && i < path->count; i++)
        builder_push(builder, path->items[is_inverted ? i : path->count - 1 - i]);
    builder_end(builder, count);
}

/* A node's value includes its children's. The root is no frame. */
static void read_tree(struct reading *reading, json_object *root)
{
    struct builder *builder = &reading->builder;
    bool is_inverted = json_object_get_boolean(member(root, "inverted", json_type_boolean));
    AUTO_FREE frame_list path = {0};
    AUTO_FREE VEC(struct visit {
        json_object *node;
        size_t depth;
    }) due = {0};
    VEC_PUSH(due, (struct visit){root, 0});
    while (due.count && !builder->failed) {
        struct visit visit = due.items[--due.count];
        json_object *children = member(visit.node, "children", json_type_array);
        path.count = visit.depth ? visit.depth - 1 : 0;
        if (visit.depth)
            VEC_PUSH(path, frame_of(builder, visit.node));
        double self = number_of(json_object_object_get(visit.node, "value"));
        for (size_t i = 0; i < length_of(children); i++) {
            json_object *child = json_object_array_get_idx(children, i);
            if (!json_object_is_type(child, json_type_object))
                builder_fail(builder, "a child in its JSON is no object");
            else
                self -= number_of(json_object_object_get(child, "value"));
            VEC_PUSH(due, (struct visit){child, visit.depth + 1});
        }
        add_path(builder, &path, is_inverted, count_of(builder, round(self)));
    }
    if (member(root, "least", json_type_int))
        text_add(&reading->warning,
                 "it was written with --min, so small functions count for their callers");
}

/* The weight of one sample. Where weights are times, that is the shortest of them. */
static double find_unit(json_object *profiles)
{
    double unit = INFINITY;
    for (size_t i = 0; i < length_of(profiles); i++) {
        json_object *profile = json_object_array_get_idx(profiles, i),
                    *weights = member(profile, "weights", json_type_array);
        bool is_time = ends_with(text_of(profile, "unit").start, "seconds");
        for (size_t k = 0; k < length_of(weights); k++) {
            double weight = is_time ? number_of(json_object_array_get_idx(weights, k)) : 1;
            unit = weight > 0 ? MIN(unit, weight) : unit;
        }
    }
    return unit;
}

static void read_samples(struct builder *builder, json_object *profile, const frame_list *frames,
                         double unit, struct span thread)
{
    json_object *samples = member(profile, "samples", json_type_array),
                *weights = member(profile, "weights", json_type_array);
    if (!samples || length_of(samples) != length_of(weights))
        builder_fail(
            builder,
            "pmp reads only those of speedscope's profiles that are \"sampled\", with a weight for each sample");
    for (size_t i = 0; i < length_of(samples) && !builder->failed; i++) {
        json_object *stack = json_object_array_get_idx(samples, i);
        builder_begin(builder, 0, 0, thread);
        for (size_t k = length_of(stack); k-- > 0 && !builder->failed;) {
            double place = number_of(json_object_array_get_idx(stack, k));
            if (place >= 0 && place < (double)frames->count)
                builder_push(builder, frames->items[(size_t)place]);
            else
                builder_fail(builder, "a sample in its JSON has a frame that is not in its list");
        }
        double weight = number_of(json_object_array_get_idx(weights, i));
        builder_end(builder, count_of(builder, weight > 0 ? weight / unit : weight));
    }
}

/* Where there are several profiles, each is a thread. */
static void read_speedscope(struct builder *builder, json_object *root, json_object *profiles)
{
    json_object *shared =
        member(member(root, "shared", json_type_object), "frames", json_type_array);
    AUTO_FREE frame_list frames = {0};
    for (size_t i = 0; i < length_of(shared); i++)
        VEC_PUSH(frames, frame_of(builder, json_object_array_get_idx(shared, i)));
    double unit = find_unit(profiles);
    for (size_t i = 0; i < length_of(profiles); i++) {
        json_object *profile = json_object_array_get_idx(profiles, i);
        read_samples(builder, profile, &frames, unit,
                     length_of(profiles) > 1 ? text_of(profile, "name") : span_of(""));
    }
}

/* The JDK's JSON says just what its plain text does, so that reader gets it as such a line. */
static void take_java_line(struct reading *reading, const char *before, const char *text,
                           const char *after)
{
    AUTO_FREE char *line = xasprintf("%s%s%s", before, text ? text : "", after);
    const struct rule *rule = rule_find(jstack_reader.rules, line, &reading->fields);
    if (text && *text && rule->take && !reading->builder.failed)
        rule->take(reading);
}

static const char *string_of(json_object *object, const char *key)
{
    return json_object_get_string(member(object, key, json_type_string));
}

static void read_java_thread(struct reading *reading, json_object *thread)
{
    json_object *stack = member(thread, "stack", json_type_array),
                *monitors = member(thread, "monitorsOwned", json_type_array);
    const char *name = string_of(thread, "name"), *state = string_of(thread, "state");
    AUTO_FREE char *heading = xasprintf(
        "%" PRId64 " \"%s\" %s", json_object_get_int64(member(thread, "tid", json_type_string)),
        name ? name : "", state ? state : "");
    take_java_line(reading, "#", heading, "");
    for (size_t i = 0; i < length_of(stack); i++)
        take_java_line(reading, "at ", json_object_get_string(json_object_array_get_idx(stack, i)),
                       "");
    take_java_line(reading, "- waiting to lock <", string_of(thread, "blockedOn"), ">");
    take_java_line(reading, "- waiting on <", string_of(thread, "waitingOn"), ">");
    take_java_line(reading, "- parking to wait for <",
                   string_of(member(thread, "parkBlocker", json_type_object), "object"), ">");
    for (size_t i = 0; i < length_of(monitors); i++) {
        json_object *locks =
            member(json_object_array_get_idx(monitors, i), "locks", json_type_array);
        for (size_t k = 0; k < length_of(locks); k++)
            take_java_line(reading, "- locked <",
                           json_object_get_string(json_object_array_get_idx(locks, k)), ">");
    }
}

static void read_java(struct reading *reading, json_object *containers)
{
    void *text = reading->own;
    reading->own = xcalloc(1, jstack_reader.own_size);
    for (size_t i = 0; i < length_of(containers); i++) {
        json_object *threads =
            member(json_object_array_get_idx(containers, i), "threads", json_type_array);
        for (size_t k = 0; k < length_of(threads); k++)
            read_java_thread(reading, json_object_array_get_idx(threads, k));
    }
    jstack_reader.finish(reading);
    reading->builder.lacks &= ~jstack_reader.has;
    free(reading->own);
    reading->own = text;
}

static void read_document(struct reading *reading, json_object *root)
{
    json_object *profiles = member(root, "profiles", json_type_array),
                *java = member(root, "threadDump", json_type_object);
    if (profiles)
        read_speedscope(&reading->builder, root, profiles);
    else if (java)
        read_java(reading, member(java, "threadContainers", json_type_array));
    else if (member(root, "children", json_type_array) && json_object_object_get(root, "value"))
        read_tree(reading, root);
    else
        builder_fail(&reading->builder,
                     "it is JSON, but neither a call tree, nor speedscope's, nor the JDK's");
}

/* A file can have several documents, with other text between them. */
static void finish(struct reading *reading)
{
    struct text *text = reading->own;
    json_tokener *tokener = json_tokener_new_ex(2 * DEEPEST_TREE + 3);
    if (!tokener)
        out_of_memory();
    for (const char *rest = text->data;
         rest && !reading->builder.failed && (rest = strstr(rest, "{"));) {
        json_object *root =
            json_tokener_parse_ex(tokener, rest, (int)(text->data + text->length - rest));
        enum json_tokener_error cause = json_tokener_get_error(tokener);
        rest += tokener->char_offset;
        if (root)
            read_document(reading, root);
        else if (cause == json_tokener_error_depth)
            builder_fail(&reading->builder, "its JSON is deeper than the limit of %d frames",
                         DEEPEST_TREE);
        else if (cause == json_tokener_continue)
            builder_fail(&reading->builder, "its JSON is cut short");
        else
            builder_fail(&reading->builder, "its JSON is not valid (%s), at '%.30s'",
                         json_tokener_error_desc(cause), rest);
        json_object_put(root);
        json_tokener_reset(tokener);
    }
    json_tokener_free(tokener);
    free(text->data);
}

static void take(struct reading *reading)
{
    struct text *text = reading->own;
    if ((reading->is_left_out = !text->length && *reading->record.text != '{'))
        return;
    text_printf(text, "%s ", reading->record.text);
    if (text->length >> 20 >= LARGEST_MIB)
        builder_fail(&reading->builder, "it is larger than the limit of %d MiB for JSON",
                     LARGEST_MIB);
}

static bool continues(const struct reading *reading, const char *record, const char *line, bool cut)
{
    (void)reading;
    (void)record;
    (void)line;
    return cut;
}

static bool has_telling_key(struct fields *fields)
{
    static const char *const keys[] = {
        "\"children\":", "\"threadContainers\":", "speedscope.app/file-format"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (strstr(fields->rest, keys[i]))
            return true;
    return false;
}

const struct reader json_reader = {
    .name = "JSON",
    .rules = (const struct rule[]){{"{*", has_telling_key, take, SETTLES},
                                   {"\"*", has_telling_key, take, SETTLES},
                                   {"*", .take = take},
                                   {0}},
    .own_size = sizeof(struct text),
    .continues = continues,
    .finish = finish,
    .lacks = FACT_ORDER,
    .has_long_words = true,
};
