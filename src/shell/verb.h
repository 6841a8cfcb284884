/* What a command of the shell is, and the functions that do them. */
#pragma once

#include "shell/state.h"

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
    bool (*run)(struct shell *shell, const struct request *request, struct error *error);
    enum takes takes;
    size_t fewest, most; /* words; text that is not split counts as one */
    const char *help, *details;
};

/* In sample_verbs.c. */
bool verb_attach(struct shell *shell, const struct request *request, struct error *error);
bool verb_sample(struct shell *shell, const struct request *request, struct error *error);
bool verb_load(struct shell *shell, const struct request *request, struct error *error);
bool verb_clear(struct shell *shell, const struct request *request, struct error *error);
bool verb_mark(struct shell *shell, const struct request *request, struct error *error);
/* In show_verbs.c. */
bool verb_show(struct shell *shell, const struct request *request, struct error *error);
bool verb_runs(struct shell *shell, const struct request *request, struct error *error);
bool verb_inspect(struct shell *shell, const struct request *request, struct error *error);
bool verb_diff(struct shell *shell, const struct request *request, struct error *error);
bool verb_search(struct shell *shell, const struct request *request, struct error *error);
bool verb_save(struct shell *shell, const struct request *request, struct error *error);
bool verb_sql(struct shell *shell, const struct request *request, struct error *error);
/* In setting_verbs.c. */
bool verb_filter(struct shell *shell, const struct request *request, struct error *error);
bool verb_set(struct shell *shell, const struct request *request, struct error *error);
bool verb_reset(struct shell *shell, const struct request *request, struct error *error);
