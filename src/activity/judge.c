#include "activity/judge.h"

#include "activity/pattern.h"
#include "activity/sleep.h"
#include "activity/table.h"
#include "symbol/names.h"

#include <stdlib.h>

/* The most frames that a helper thread at rest has, apart from those of its sleep. */
enum { SHALLOW = 8 };

struct judge {
    const struct profile *profile;
    struct intern short_names; /* from a string, as they are needed */
    uint32_t *shared_programs; /* those that every process is taken to be; or NULL */
    struct intern programs; /* from a process's name to a bit for each known program that it is */
    struct intern verdicts; /* from a struct situation */
    frame_names names, stack;
};

/* All that a verdict depends on. */
struct situation {
    uint32_t node, process, state, syscall, wait_kind, wait_name, is_in_statement;
};

static const char *short_name(struct judge *judge, const struct frame *frame)
{
    char **name = intern_slot(&judge->short_names, &frame->name, sizeof(frame->name), NULL);
    const char *raw = profile_string(judge->profile, frame->name);
    if (frame->flags & FRAME_LABEL)
        return raw;
    if (!*name) {
        struct text text = {0};
        /* A dump's reader has [module] for a function with no name. */
        if (frame->module && *raw == '[')
            text_printf(&text, "%s+", basename(profile_string(judge->profile, frame->module)));
        else
            name_short(raw, &text);
        *name = text.data;
    }
    return *name;
}

/* Inlined frames are left out, so that debug files do not change who calls whom. */
static void list_names(struct judge *judge, uint32_t node)
{
    const struct profile *profile = judge->profile;
    judge->names.count = 0;
    for (; node != NO_NODE; node = profile_node(profile, node)->parent) {
        const struct frame *frame = profile_frame(profile, profile_node(profile, node)->frame);
        if (!(frame->flags & (FRAME_INLINED | FRAME_KERNEL)))
            VEC_PUSH(judge->names, short_name(judge, frame));
    }
    /* An old gdb goes on beyond a thread's start. */
    frame_names *names = &judge->names;
    if (names->count > 1 && strcmp(names->items[names->count - 1], "??") == 0 &&
        pattern_matches_name("clone", names->items[names->count - 2]))
        names->count--;
}

static uint32_t programs_with_sign(const char *name)
{
    uint32_t found = 0;
    for (size_t i = 0; known_programs[i].rules; i++)
        if (!known_programs[i].signs || pattern_matches_name(known_programs[i].signs, name))
            found |= 1U << i;
    return found;
}

/* A helper thread may have no name on its stack that gives its program away, but another has. */
static void recognize_programs(struct judge *judge)
{
    const struct profile *profile = judge->profile;
    AUTO_FREE uint32_t *by_frame = xcalloc(profile->frames.count, sizeof(*by_frame));
    for (uint32_t id = 0; id < profile->tallies.count; id++) {
        const struct tally *tally = profile_tally(profile, id);
        uint32_t *programs =
            intern_slot(&judge->programs, &tally->context.process, sizeof(uint32_t), NULL);
        if (!*programs)
            *programs = programs_with_sign(profile_string(profile, tally->context.process));
        if (tally->context.state == STATE_RUNNING)
            continue;
        for (uint32_t node = tally->node; node != NO_NODE;
             node = profile_node(profile, node)->parent) {
            uint32_t place = profile_node(profile, node)->frame;
            const struct frame *frame = profile_frame(profile, place);
            if (!by_frame[place])
                by_frame[place] =
                    programs_with_sign(short_name(judge, frame)) |
                    programs_with_sign(basename(profile_string(profile, frame->module)));
            *programs |= by_frame[place];
        }
    }
}

/* Makes `stack` of `names`, as table.h describes it. */
static void make_up_stack(struct judge *judge, const struct situation *situation,
                          struct sleep sleep)
{
    const frame_names *names = &judge->names;
    judge->stack.count = 0;
    VEC_PUSH(judge->stack, sleep.kind);
    if (situation->wait_kind == WAIT_SERVER_LOCK)
        VEC_PUSH(judge->stack, profile_string(judge->profile, situation->wait_name));
    for (size_t i = sleep.frames; i < names->count; i++)
        VEC_PUSH(judge->stack, names->items[i]);
    if (situation->is_in_statement)
        VEC_PUSH(judge->stack, "(statement)");
    if (situation->state == STATE_UNKNOWN)
        VEC_PUSH(judge->stack, "(dump)");
    /* A dump does not say that a stack is cut short, but then its end is not a thread's start. */
    if (names->count > sleep.frames && names->count - sleep.frames <= SHALLOW &&
        pattern_matches_name(
            "clone*|__clone*|__GI___clone*|start_thread|_start|main|libc.so*|libc-2*",
            names->items[names->count - 1]))
        VEC_PUSH(judge->stack, "(shallow)");
}

static struct verdict decide(struct judge *judge, const struct context *context,
                             const struct situation *situation)
{
    list_names(judge, situation->node);
    struct sleep sleep = sleep_identify(judge->profile, context, &judge->names);
    if (!sleep.kind)
        return (struct verdict){ACTIVITY_RUNNING, NULL};
    make_up_stack(judge, situation, sleep);
    uint32_t programs =
        judge->shared_programs
            ? *judge->shared_programs
            : *(uint32_t *)intern_slot(&judge->programs, &context->process, sizeof(uint32_t), NULL);
    for (size_t i = 0; known_programs[i].rules; i++)
        for (const struct activity_rule *rule = known_programs[i].rules;
             (programs >> i & 1) && rule->pattern; rule++)
            if (pattern_matches_stack(rule->pattern, judge->stack.items, judge->stack.count))
                return rule->verdict;
    return (struct verdict){ACTIVITY_WAIT, NULL};
}

static struct verdict judge_tally(struct judge *judge, const struct tally *tally)
{
    const struct context *context = &tally->context;
    /* Only whoever captured it could tell whether it had a CPU. */
    if (context->state == STATE_RUNNING ||
        (context->state == STATE_UNKNOWN && context->activity == ACTIVITY_CPU))
        return (struct verdict){
            activity_is_running(context->activity) ? context->activity : ACTIVITY_RUNNING, NULL};
    const struct object *object = &profile_wait(judge->profile, context->wait)->object;
    struct situation situation = {tally->node,
                                  context->process,
                                  context->state,
                                  context->syscall,
                                  object->kind,
                                  object->name,
                                  profile_session(judge->profile, context->session)->flags &
                                      SESSION_IN_STATEMENT};
    struct verdict *verdict = intern_slot(&judge->verdicts, &situation, sizeof(situation), NULL);
    if (!verdict->activity)
        *verdict = decide(judge, context, &situation);
    return *verdict;
}

static void judge_init(struct judge *judge, const struct profile *profile)
{
    *judge = (struct judge){.profile = profile};
    intern_init(&judge->short_names, sizeof(char *));
    intern_init(&judge->programs, sizeof(uint32_t));
    intern_init(&judge->verdicts, sizeof(struct verdict));
}

static void judge_deinit(struct judge *judge)
{
    for (uint32_t id = 0; id < judge->short_names.count; id++)
        free(*(char **)intern_value(&judge->short_names, id));
    free(judge->names.items);
    free(judge->stack.items);
    intern_deinit(&judge->short_names);
    intern_deinit(&judge->programs);
    intern_deinit(&judge->verdicts);
}

struct verdict *activity_judge_more(const struct profile *profile, uint32_t *programs)
{
    CLEANUP(judge_deinit) struct judge judge;
    judge_init(&judge, profile);
    recognize_programs(&judge);
    judge.shared_programs = programs;
    for (uint32_t id = 0; programs && id < judge.programs.count; id++)
        *programs |= *(const uint32_t *)intern_value(&judge.programs, id);
    struct verdict *verdicts = xcalloc(profile->tallies.count, sizeof(*verdicts));
    for (uint32_t id = 0; id < profile->tallies.count; id++)
        verdicts[id] = judge_tally(&judge, profile_tally(profile, id));
    return verdicts;
}

struct verdict *activity_judge(const struct profile *profile)
{
    return activity_judge_more(profile, NULL);
}

bool activity_name_tells_nothing(const char *name)
{
    return strstr(name, "+0x") ||
           pattern_matches_name(
               "__*|??|[*|pthread_*|futex*|syscall|sem_*|do_futex*|epoll_*|poll|ppoll|"
               "clone*|start_thread|_start|std::*|execute_native_thread_routine|"
               "os_event::*|WaitEventSet*|WaitLatch*|vio_*io_wait",
               name);
}

void activity_spell_place(const struct profile *profile, const struct tally *tally,
                          struct text *text)
{
    CLEANUP(judge_deinit) struct judge judge;
    judge_init(&judge, profile);
    list_names(&judge, tally->node);
    size_t place = sleep_identify(profile, &tally->context, &judge.names).frames;
    while (place < judge.names.count && activity_name_tells_nothing(judge.names.items[place]))
        place++;
    text_add_clean(text, place < judge.names.count ? judge.names.items[place] : "");
}
