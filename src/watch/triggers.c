#include "watch/triggers.h"

#include "analysis/stalls.h"
#include "util/spell.h"

/* As a rule, the detector knows of a departure this soon. */
#define LATEST_NEWS (3 * SECOND / MICROSECOND)

void triggers_init(struct triggers *triggers, const when_list *conditions,
                   void (*rename)(const char *raw, struct text *shown))
{
    *triggers =
        (struct triggers){.conditions = conditions, .processes.value_size = sizeof(uint64_t)};
    classifier_init(&triggers->classifier, conditions, rename);
    census_init(&triggers->census);
}

void triggers_deinit(struct triggers *triggers)
{
    classifier_forget(&triggers->classifier);
    census_deinit(&triggers->census);
    detector_deinit(&triggers->detector);
    thread_map_deinit(&triggers->processes);
}

void triggers_restart(struct triggers *triggers)
{
    classifier_forget(&triggers->classifier);
    detector_interrupt(&triggers->detector);
    memset(triggers->each, 0, sizeof(triggers->each));
    triggers->rounds_with_target = 0;
    triggers->has_new_target = false;
}

/* A server can be replaced between two rounds. */
static void note_processes(struct triggers *triggers, const struct profile *profile,
                           const struct moment *moments, size_t count)
{
    bool has_old = !triggers->rounds_with_target++, has_pid = false;
    pid_t last = 0, lowest = INT32_MAX;
    for (size_t i = 0; i < count; i++) {
        pid_t pid = profile_tally(profile, moments[i].tally)->context.pid;
        if (pid == last)
            continue;
        bool is_new;
        thread_map_get(&triggers->processes, last = pid, &is_new);
        has_old |= !is_new;
        has_pid |= pid == triggers->pid;
        lowest = MIN(lowest, pid);
    }
    thread_map_end_round(&triggers->processes);
    triggers->has_new_target = !has_old;
    triggers->pid = has_pid ? triggers->pid : lowest;
}

/* Returns whether the condition holds, and from when to when it has. */
static bool test(struct triggers *triggers, size_t place, uint64_t threads, struct alarm *period)
{
    const struct when *when = &triggers->conditions->items[place];
    struct trigger *trigger = &triggers->each[place];
    const struct departure *departure = &triggers->detector.departure;
    int64_t now = triggers->census.to;
    if (when->is_auto ? !triggers->detector.is_departing : threads <= when->most) {
        *trigger = (struct trigger){0};
        return false;
    }
    trigger->since = when->is_auto ? departure->began : trigger->since ? trigger->since : now;
    trigger->rounds++;
    trigger->threads += threads;
    *period = (struct alarm){trigger->since, when->is_auto ? departure->ended : now, place};
    return period->ended - period->began >= when->length / MICROSECOND;
}

bool triggers_take_round(struct triggers *triggers, const struct profile *profile,
                         struct catalog *catalog, struct alarm *alarm)
{
    const when_list *conditions = triggers->conditions;
    size_t first = profile->timeline.count, tick = profile->ticks.count - 1;
    while (first && profile->timeline.items[first - 1].tick == tick)
        first--;
    size_t count = profile->timeline.count - first;
    if (!count)
        return false;
    const struct moment *moments = profile->timeline.items + first;
    note_processes(triggers, profile, moments, count);
    classifier_learn(&triggers->classifier, profile, catalog, &triggers->census, moments, count);

    uint64_t threads[MOST_CONDITIONS] = {0};
    census_begin(&triggers->census, &profile->ticks.items[tick], NULL);
    for (const struct moment *moment = moments; moment < moments + count; moment++) {
        struct sample_class class = classifier_class(&triggers->classifier, moment->tally);
        census_count(&triggers->census, class.doing, profile_tally(profile, moment->tally), moment);
        for (size_t i = 0; i < conditions->count; i++)
            threads[i] +=
                (conditions->items[i].activities >> class.activity | class.matches >> i) & 1;
    }
    detector_take(&triggers->detector, &triggers->census);

    bool is_on = false;
    for (size_t i = 0; i < conditions->count; i++) {
        struct alarm own;
        if (!test(triggers, i, threads[i], &own))
            continue;
        *alarm = is_on ? (struct alarm){MIN(alarm->began, own.began), MAX(alarm->ended, own.ended),
                                        alarm->condition}
                       : own;
        is_on = true;
    }
    return is_on;
}

void triggers_spell_reason(const struct triggers *triggers, const struct alarm *alarm,
                           struct text *text)
{
    const struct when *when = &triggers->conditions->items[alarm->condition];
    const struct trigger *trigger = &triggers->each[alarm->condition];
    if (when->is_auto) {
        stalls_spell(&triggers->census, &triggers->detector.departure, text);
        return;
    }
    struct spelled threads = spell_amount((double)trigger->threads / (double)trigger->rounds);
    text_printf(text, "%s thread%s met '", threads.text, strcmp(threads.text, "1") == 0 ? "" : "s");
    text_add_clean(text, when->text);
    text_add_char(text, '\'');
    if (!triggers->detector.is_departing)
        return;
    text_add(text, "; ");
    stalls_spell(&triggers->census, &triggers->detector.departure, text);
}

int64_t triggers_horizon(const struct triggers *triggers, int64_t now)
{
    int64_t horizon = now - LATEST_NEWS;
    for (size_t i = 0; i < triggers->conditions->count; i++)
        if (triggers->each[i].since)
            horizon = MIN(horizon, triggers->each[i].since);
    return horizon;
}
