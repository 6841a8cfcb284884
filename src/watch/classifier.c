#include "watch/classifier.h"

#include "activity/judge.h"
#include "activity/sleep.h"
#include "profile/derive.h"
#include "profile/view.h"
#include "symbol/naming.h"

#include <stdlib.h>

/* All that a class depends on. */
struct situation {
    uint32_t node, process, state, activity, syscall, wait_kind, object_name, session_flags, event,
        evidence;
};

void classifier_init(struct classifier *classifier, const when_list *conditions,
                     void (*rename)(const char *raw, struct text *shown))
{
    *classifier = (struct classifier){.conditions = conditions, .rename = rename};
    intern_init(&classifier->situations, sizeof(struct sample_class));
    intern_add(&classifier->wait_names, "", 0);
}

void classifier_forget(struct classifier *classifier)
{
    free(classifier->by_tally.items);
    classifier->by_tally = (__typeof__(classifier->by_tally)){0};
    intern_deinit(&classifier->situations);
    intern_deinit(&classifier->object_names);
}

void classifier_deinit(struct classifier *classifier)
{
    classifier_forget(classifier);
    intern_deinit(&classifier->wait_names);
}

static bool looks_at_frames(const struct classifier *classifier)
{
    VEC_FOR (when, *classifier->conditions)
        if (when->frame)
            return true;
    return false;
}

static struct situation situation_of(struct classifier *classifier,
                                     const struct profile *dictionary, uint32_t id)
{
    const struct tally *tally = profile_tally(dictionary, id);
    const struct context *context = &tally->context;
    const struct object *object = &profile_wait(dictionary, context->wait)->object;
    const char *name = sleep_gist_of_object(object->kind, profile_string(dictionary, object->name));
    struct situation situation = {.node = tally->node,
                                  .state = context->state,
                                  .activity = context->activity,
                                  .object_name =
                                      intern_add(&classifier->object_names, name, strlen(name))};
    if (context->state == STATE_RUNNING) {
        situation.node = looks_at_frames(classifier) ? tally->node : NO_NODE;
        return situation;
    }
    situation.process = context->process;
    situation.syscall = context->syscall;
    situation.wait_kind = object->kind;
    situation.evidence = profile_wait(dictionary, context->wait)->evidence;
    situation.event = profile_session(dictionary, context->session)->event;
    situation.session_flags =
        profile_session(dictionary, context->session)->flags & SESSION_IN_STATEMENT;
    return situation;
}

/* Adds a situation to `to`. The situation's id stands in for the thread's, so that it
 * can be found again after the naming. */
static void copy_situation(const struct classifier *classifier, uint32_t id, uint32_t threads,
                           const struct profile *from, struct profile *to)
{
    const struct situation *situation = intern_key(&classifier->situations, id);
    AUTO_FREE frame_list stack = {0};
    profile_stack(from, situation->node, &stack);
    VEC_FOR (frame, stack)
        *frame = derive_frame(from, *frame, to);
    struct wait wait = {
        .object = {.kind = situation->wait_kind,
                   .name = profile_add_string(
                       to, intern_key(&classifier->object_names, situation->object_name))},
        .holder.node = NO_NODE,
        .evidence = (uint16_t)situation->evidence};
    struct tally tally = {
        {.tid = (int32_t)id,
         .process = profile_add_string(to, profile_string(from, situation->process)),
         .syscall = profile_add_string(to, profile_string(from, situation->syscall)),
         .state = (uint16_t)situation->state,
         .activity = (uint8_t)situation->activity,
         .wait = profile_add_wait(to, &wait),
         .session = profile_add_session(
             to, &(struct session){.flags = situation->session_flags,
                                   .event = profile_add_string(
                                       to, profile_string(from, situation->event))})},
        profile_add_stack(to, &stack)};
    profile_add_samples(to, profile_add_tally(to, &tally), threads);
}

static uint32_t find_matches(const struct classifier *classifier, const struct profile *named,
                             uint32_t node)
{
    uint32_t matches = 0;
    AUTO_FREE struct text name = {0};
    for (; node != NO_NODE && looks_at_frames(classifier);
         node = profile_node(named, node)->parent) {
        const struct frame *frame = profile_frame(named, profile_node(named, node)->frame);
        text_cut(&name, 0);
        if (classifier->rename && !(frame->flags & FRAME_LABEL))
            classifier->rename(profile_string(named, frame->name), &name);
        else
            text_add(&name, profile_string(named, frame->name));
        VEC_FOR (when, *classifier->conditions)
            if (when->frame && regexec(when->frame, name.data, 0, NULL, 0) == 0)
                matches |= 1U << (when - classifier->conditions->items);
    }
    return matches;
}

static uint32_t name_wait(struct classifier *classifier, struct profile *named,
                          struct context context, struct verdict verdict)
{
    if (verdict.activity == ACTIVITY_IDLE || activity_is_running(verdict.activity))
        return NO_WAIT_NAME;
    AUTO_FREE struct text name = {0};
    context.cause = profile_add_string(named, verdict.cause         ? verdict.cause
                                              : verdict.is_expected ? "at rest"
                                                                    : "unknown");
    view_name_wait(named, &context, &name);
    text_cut(&name, LONGEST_WAIT_NAME);
    struct intern *names = &classifier->wait_names;
    if (names->count >= MOST_WAIT_NAMES - 1 &&
        intern_find(names, name.data, name.length) == INTERN_NONE)
        return intern_add(names, "other", strlen("other"));
    return intern_add(names, name.data, name.length);
}

void classifier_learn(struct classifier *classifier, const struct profile *dictionary,
                      struct catalog *catalog, struct thread_counter *counter,
                      const struct moment *moments, size_t count)
{
    uint32_t known = classifier->situations.count;
    while (classifier->by_tally.count < dictionary->tallies.count)
        VEC_PUSH(classifier->by_tally, 0);
    for (const struct moment *moment = moments; moment < moments + count; moment++)
        if (!classifier->by_tally.items[moment->tally]) {
            struct situation situation = situation_of(classifier, dictionary, moment->tally);
            classifier->by_tally.items[moment->tally] =
                1 + intern_add(&classifier->situations, &situation, sizeof(situation));
        }
    if (known == classifier->situations.count)
        return;

    AUTO_PROFILE struct profile *copies = profile_create(false);
    /* A new sleeper is judged together with the round's others, which are evidence about it. */
    AUTO_FREE uint32_t *threads = xcalloc(classifier->situations.count, sizeof(*threads));
    for (const struct moment *moment = moments; moment < moments + count; moment++)
        threads[classifier->by_tally.items[moment->tally] - 1]++;
    for (uint32_t id = 0; id < classifier->situations.count; id++)
        if (threads[id])
            copy_situation(classifier, id, threads[id], dictionary, copies);
    AUTO_PROFILE struct profile *named = naming_apply(catalog, copies, LINES_UNWANTED);
    AUTO_FREE struct verdict *verdicts = activity_judge_more(named, &classifier->programs);
    counter->is_event_loop = activity_is_event_loop(classifier->programs);
    for (uint32_t id = 0; id < named->tallies.count; id++) {
        const struct tally *tally = profile_tally(named, id);
        *(struct sample_class *)intern_value(&classifier->situations,
                                             (uint32_t)tally->context.tid) = (struct sample_class){
            counter_classify(counter, named, tally, verdicts[id]), verdicts[id].activity,
            name_wait(classifier, named, tally->context, verdicts[id]),
            find_matches(classifier, named, tally->node)};
    }
}

struct sample_class classifier_class(const struct classifier *classifier, uint32_t tally)
{
    return *(const struct sample_class *)intern_value(&classifier->situations,
                                                      classifier->by_tally.items[tally] - 1);
}
