#include "watch/metrics.h"

#include "output/destination.h"
#include "util/clock.h"

#include <inttypes.h>
#include <signal.h>

enum { SECONDS_BETWEEN_WRITES = 2 };

static const struct format metrics_format = {.write = printout_text, .is_volatile = true};

static void add_label(struct text *text, const char *name, const char *value)
{
    AUTO_FREE struct text clean = {0};
    text_add_clean(&clean, value);
    text_printf(text, "%s=\"", name);
    for (size_t i = 0; i < clean.length; i++)
        text_printf(text, "%s%c", strchr("\\\"", clean.data[i]) ? "\\" : "", clean.data[i]);
    text_add_char(text, '"');
}

static void add_heading(struct text *text, const char *name, const char *help)
{
    text_printf(text, "# HELP %s %s\n# TYPE %s %s\n", name, help, name,
                ends_with(name, "_total") ? "counter" : "gauge");
}

/* Appends all but the value. `label` may be NULL. */
static void add_series(struct text *text, const struct metric_values *values, const char *name,
                       const char *label, const char *value)
{
    text_printf(text, "%s{", name);
    add_label(text, "exe", values->executable);
    if (label) {
        text_add_char(text, ',');
        add_label(text, label, value);
    }
    text_add(text, "} ");
}

static void add_single(struct text *text, const struct metric_values *values, const char *name,
                       const char *help, uint64_t value)
{
    add_heading(text, name, help);
    add_series(text, values, name, NULL, NULL);
    text_printf(text, "%" PRIu64 "\n", value);
}

static void spell_values(const struct metric_values *values, struct text *text)
{
    add_heading(text, "pmp_thread_seconds_total",
                "Its rate is the mean number of threads in that activity.");
    for (size_t i = ACTIVITY_CPU; i < ACTIVITY_COUNT; i++) {
        add_series(text, values, "pmp_thread_seconds_total", "activity", activity_names[i]);
        text_printf(text, "%.3f\n", values->by_activity[i]);
    }
    add_heading(text, "pmp_wait_seconds_total",
                "Its rate is the mean number of threads in that kind of wait.");
    for (size_t i = NO_WAIT_NAME + 1; i < values->wait_count; i++) {
        add_series(text, values, "pmp_wait_seconds_total", "wait", values->wait_names[i]);
        text_printf(text, "%.3f\n", values->by_wait[i]);
    }
    add_single(text, values, "pmp_stalled", "1 during a stall, and otherwise 0.",
               values->is_stalled);
    add_single(text, values, "pmp_stalls_total", "The stalls that have begun.", values->stalls);
    add_single(text, values, "pmp_last_round_timestamp_seconds",
               "When the threads were last sampled.", (uint64_t)(values->last_round / WALL_SECOND));
}

/* Of a series of failures, only the first is reported. */
static void write_file(const char *path, const struct metric_values *values, bool *has_failed)
{
    AUTO_FREE struct text text = {0};
    AUTO_ERROR struct error error = {0};
    spell_values(values, &text);
    bool is_written =
        destination_write(path, &metrics_format, &(struct printout){.text = &text}, &error);
    if (!*has_failed)
        error_report_as_warning(&error);
    *has_failed = !is_written;
}

static void *write_on(void *arg)
{
    struct metrics *metrics = arg;
    bool has_failed = false;
    for (bool is_last = false; !is_last;) {
        struct timespec due;
        clock_gettime(CLOCK_MONOTONIC, &due);
        due.tv_sec += SECONDS_BETWEEN_WRITES;
        pthread_mutex_lock(&metrics->lock);
        if (!metrics->is_ending)
            pthread_cond_timedwait(&metrics->wakeup, &metrics->lock, &due);
        struct metric_values values = metrics->values;
        is_last = metrics->is_ending;
        pthread_mutex_unlock(&metrics->lock);
        if (values.last_round)
            write_file(metrics->path, &values, &has_failed);
    }
    return NULL;
}

bool metrics_check(const char *path, struct error *error)
{
    return !path || destination_check(path, &metrics_format, error);
}

bool metrics_start(struct metrics *metrics, const char *path, const char *executable,
                   struct error *error)
{
    *metrics = (struct metrics){.path = path, .lock = PTHREAD_MUTEX_INITIALIZER};
    if (!path)
        return true;
    snprintf(metrics->values.executable, sizeof(metrics->values.executable), "%s", executable);
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&metrics->wakeup, &attributes);
    /* The thread inherits the mask, and no signal is for it. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    int cause = pthread_create(&metrics->writer, NULL, write_on, metrics);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return !cause || fail(error, "cannot start the thread for --metrics: %s", strerror(cause));
}

void metrics_add_round(struct metrics *metrics, const struct triggers *triggers, double seconds,
                       bool is_stalled, uint64_t stalls)
{
    if (!metrics->path)
        return;
    struct metric_values *values = &metrics->values;
    const struct intern *names = &triggers->classifier.wait_names;
    pthread_mutex_lock(&metrics->lock);
    if (!values->last_round)
        pthread_cond_signal(&metrics->wakeup);
    for (size_t i = 0; i < ACTIVITY_COUNT; i++)
        values->by_activity[i] += seconds * triggers->by_activity[i];
    for (; values->wait_count < names->count; values->wait_count++)
        snprintf(values->wait_names[values->wait_count], sizeof(*values->wait_names), "%s",
                 (const char *)intern_key(names, values->wait_count));
    for (size_t i = 0; i < values->wait_count; i++)
        values->by_wait[i] += seconds * triggers->by_wait[i];
    values->is_stalled = is_stalled;
    values->stalls = stalls;
    values->last_round = clock_wall();
    pthread_mutex_unlock(&metrics->lock);
}

void metrics_lose_target(struct metrics *metrics)
{
    pthread_mutex_lock(&metrics->lock);
    metrics->values.is_stalled = false;
    pthread_mutex_unlock(&metrics->lock);
}

void metrics_finish(struct metrics *metrics)
{
    if (!metrics->path)
        return;
    pthread_mutex_lock(&metrics->lock);
    metrics->is_ending = true;
    pthread_cond_signal(&metrics->wakeup);
    pthread_mutex_unlock(&metrics->lock);
    pthread_join(metrics->writer, NULL);
}
