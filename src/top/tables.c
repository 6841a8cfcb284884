#include "top/tables.h"

#include "diagnosis/waiters.h"
#include "write/phrases.h"
#include "write/table.h"

#include <inttypes.h>
#include <stdlib.h>

enum { FRAME_COLUMNS = 120, CONNECTION_RANGES = 1 };

/* The samples of one thread, or of one statement. */
struct group {
    uint64_t samples, by_activity[ACTIVITY_COUNT];
    index_list tallies;
    const struct tally *typical; /* the most common of those with its most common activity */
};
typedef VEC(struct group) group_list;

static void groups_deinit(group_list *groups)
{
    VEC_FOR (group, *groups)
        free(group->tallies.items);
    free(groups->items);
}

static uint64_t active_samples(const struct group *group)
{
    return group->samples - group->by_activity[ACTIVITY_IDLE];
}

/* Those with a cause come before the waits that may be harmless. */
static bool is_telling(const struct group *group)
{
    const struct context *context = &group->typical->context;
    return context->cause || activity_is_running(context->activity);
}

static int compare_groups(const void *left, const void *right)
{
    const struct group *a = left, *b = right;
    int order = COMPARE(active_samples(b), active_samples(a));
    if (!order)
        order = COMPARE(is_telling(b), is_telling(a));
    return order ? order : COMPARE(a->typical->context.tid, b->typical->context.tid);
}

static void choose_typical(const struct profile *profile, struct group *group)
{
    uint64_t most_of_activity = 0, most = 0;
    VEC_FOR (id, group->tallies) {
        const struct tally *tally = profile_tally(profile, *id);
        uint64_t of_activity = group->by_activity[tally->context.activity],
                 samples = profile_count(profile, *id);
        if (of_activity > most_of_activity || (of_activity == most_of_activity && samples > most)) {
            group->typical = tally;
            most_of_activity = of_activity;
            most = samples;
        }
    }
}

/* Tallies whose key is 0 are left out. The most active group comes first. */
static group_list gather(const struct profile *profile,
                         uint32_t (*key_of)(const struct profile *, const struct context *))
{
    group_list groups = {0};
    CLEANUP(intern_deinit) struct intern keys = {0};
    for (uint32_t id = 0; id < profile->tallies.count; id++) {
        const struct context *context = &profile_tally(profile, id)->context;
        uint32_t key = key_of(profile, context);
        if (!key)
            continue;
        uint32_t place = intern_add(&keys, &key, sizeof(key));
        if (place >= groups.count)
            VEC_PUSH(groups, (struct group){.typical = profile_tally(profile, id)});
        struct group *group = &groups.items[place];
        group->samples += profile_count(profile, id);
        group->by_activity[context->activity] += profile_count(profile, id);
        VEC_PUSH(group->tallies, id);
    }
    VEC_FOR (group, groups)
        choose_typical(profile, group);
    VEC_SORT(groups, compare_groups);
    return groups;
}

static uint32_t thread_of(const struct profile *profile, const struct context *context)
{
    (void)profile;
    return (uint32_t)context->tid;
}

static uint32_t statement_of(const struct profile *profile, const struct context *context)
{
    return session_text(profile_session(profile, context->session));
}

void spell_awaited(struct text *text, const struct profile *profile, const struct context *context)
{
    const struct object *object = &profile_wait(profile, context->wait)->object;
    if (wait_is_for_lock(object->kind) && object->kind != WAIT_LOCK && object->name)
        text_printf(text, "%s %s", wait_kind_names[object->kind],
                    profile_string(profile, object->name));
    else
        text_add(text, profile_string(profile, context->cause));
}

static void spell_activity(struct text *text, const struct profile *profile,
                           const struct tally *tally)
{
    text_cut(text, 0);
    if (tally->context.cause) {
        text_add(text, "waits for ");
        spell_awaited(text, profile, &tally->context);
        text_add(text, ": ");
    }
    const struct session *session = profile_session(profile, tally->context.session);
    bool is_idle = tally->context.activity == ACTIVITY_IDLE;
    if (is_idle && (session->flags & SESSION_IN_TRANSACTION))
        text_add(text, "in an open transaction");
    else if (!is_idle && session_text(session))
        text_add(text, profile_string(profile, session_text(session)));
    else
        phrase_telling_frames(text, profile, tally->node, FRAME_COLUMNS);
}

static void add_cpu_use(struct table *table, const struct profile *profile,
                        const struct context *context)
{
    struct thread_id thread = {context->pid, context->tid};
    uint32_t id = intern_find(&profile->usages, &thread, sizeof(thread));
    const struct usage *usage = id == INTERN_NONE ? NULL : intern_value(&profile->usages, id);
    if (usage && usage->watched)
        table_add(table, "%.0f%%", MIN(100 * (double)usage->on_cpu / (double)usage->watched, 100));
    else
        table_add(table, "-");
}

void write_thread_table(const struct printout *out)
{
    const struct profile *profile = out->profile;
    CLEANUP(groups_deinit) group_list groups = gather(profile, thread_of);
    bool has_connections = false;
    VEC_FOR (group, groups)
        has_connections |= profile_session(profile, group->typical->context.session)->connection;
    CLEANUP(table_deinit) struct table table;
    table_init(&table, has_connections ? ">><><><" : "><><><",
               has_connections ? "tid|conn|name|cpu|mostly|for|doing"
                               : "tid|name|cpu|mostly|for|doing");
    AUTO_FREE struct text activity = {0};
    VEC_FOR (group, groups) {
        const struct context *context = &group->typical->context;
        uint64_t connection = profile_session(profile, context->session)->connection;
        table_add(&table, "%d", context->tid);
        if (connection)
            table_add(&table, "%" PRIu64, connection);
        else if (has_connections)
            table_add(&table, "-");
        table_add(&table, "%s", profile_string(profile, context->name));
        add_cpu_use(&table, profile, context);
        table_add(&table, "%s", activity_names[context->activity]);
        table_add(&table, "%.0f%%",
                  100 * (double)group->by_activity[context->activity] /
                      (double)MAX(profile->rounds, 1));
        spell_activity(&activity, profile, group->typical);
        table_add(&table, "%s", activity.data);
    }
    table_write(&table, out);
}

static void add_statement(struct table *table, const struct profile *profile,
                          const struct group *group)
{
    CLEANUP(waiters_deinit) waiter_list waiters = waiters_group(profile, &group->tallies);
    const struct waiter_group *threads = waiters.items;
    AUTO_FREE struct text ids = {0};
    phrase_ids(&ids, NULL, &threads->connections, CONNECTION_RANGES);
    table_add(table, "%s",
              spell_amount((double)group->samples / (double)MAX(profile->rounds, 1)).text);
    table_add(table, "%s", activity_names[group->typical->context.activity]);
    table_add(table, "%s", threads->age ? phrase_duration(threads->age).text : "");
    table_add(table, "%s", ids.length ? ids.data : "");
    table_add(table, "%s", profile_string(profile, threads->statement));
}

bool write_statement_table(const struct printout *out)
{
    CLEANUP(groups_deinit) group_list groups = gather(out->profile, statement_of);
    if (!groups.count)
        return false;
    CLEANUP(table_deinit) struct table table;
    table_init(&table, "><><<", "threads|mostly|longest|connections|statement");
    VEC_FOR (group, groups)
        add_statement(&table, out->profile, group);
    table_write(&table, out);
    return true;
}
