/* The shell's commands. Each says what went wrong before it returns false. */
#pragma once

#include "cli/shell/session.h"

struct request {
    const struct verb *verb;
    const char *text; /* all that follows the command */
    name_list words;  /* the same, split as a shell would */
};

/* What a command takes, and so what Tab completes. Up to TAKES_WORDS, the text is not split. */
enum takes {
    TAKES_TEXT,
    TAKES_FUNCTION,
    TAKES_THREAD,
    TAKES_STATE,
    TAKES_SETTING,
    TAKES_WORDS,
    TAKES_FILES,
    TAKES_VERB,
};

struct verb {
    const char *name, *arguments;
    bool (*run)(struct session *session, const struct request *request);
    enum takes takes;
    size_t fewest, most; /* words; text that is not split counts as one */
    const char *help, *details;
};

/* Ends with an entry that has no name. */
extern const struct verb verbs[];

/* Returns NULL, silently, if there is none. */
const struct verb *verb_named(const char *name);
bool verb_run_line(struct session *session, const char *line);

/* In gather.c. */
bool verb_attach(struct session *session, const struct request *request);
bool verb_sample(struct session *session, const struct request *request);
bool verb_load(struct session *session, const struct request *request);
bool verb_clear(struct session *session, const struct request *request);
bool verb_mark(struct session *session, const struct request *request);
/* In show.c. */
bool verb_show(struct session *session, const struct request *request);
bool verb_runs(struct session *session, const struct request *request);
bool verb_inspect(struct session *session, const struct request *request);
bool verb_diff(struct session *session, const struct request *request);
bool verb_search(struct session *session, const struct request *request);
bool verb_save(struct session *session, const struct request *request);
/* In set.c. */
bool verb_filter(struct session *session, const struct request *request);
bool verb_set(struct session *session, const struct request *request);
bool verb_reset(struct session *session, const struct request *request);
/* In sql.c. */
bool verb_sql(struct session *session, const struct request *request);
