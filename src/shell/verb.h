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
    TAKES_VALUE, /* of the setting that has the command's name */
    TAKES_SETTING,
    TAKES_WORDS,
    TAKES_THREAD_IDS,
    TAKES_FILES,
    TAKES_VERB,
};

/* Where a | or a > ends a command's own text, and sends its output elsewhere. */
enum redirects {
    REDIRECTS_NEVER,           /* it has no output */
    REDIRECTS_ANYWHERE,        /* outside quotes */
    REDIRECTS_IF_BARE,         /* only with no arguments */
    REDIRECTS_AFTER_DASH,      /* if its file is - */
    REDIRECTS_AFTER_FUNCTION,  /* after a blank, unless that is part of a function's name */
    REDIRECTS_AFTER_SEARCH,    /* after a blank, unless a function has that word too */
    REDIRECTS_AFTER_STATEMENT, /* after a semicolon */
};

struct verb {
    const char *name, *arguments;
    bool (*run)(struct shell *shell, const struct request *request, struct error *error);
    enum takes takes;
    enum redirects redirects;
    size_t fewest, most; /* words; text that is not split counts as one */
    const char *help, *details;
};

/* In sample_verbs.c. */
bool verb_sample(struct shell *shell, const struct request *request, struct error *error);
bool verb_load(struct shell *shell, const struct request *request, struct error *error);
bool verb_clear(struct shell *shell, const struct request *request, struct error *error);
bool verb_mark(struct shell *shell, const struct request *request, struct error *error);
/* In show_verbs.c. */
bool verb_show(struct shell *shell, const struct request *request, struct error *error);
bool verb_bt(struct shell *shell, const struct request *request, struct error *error);
bool verb_runs(struct shell *shell, const struct request *request, struct error *error);
bool verb_inspect(struct shell *shell, const struct request *request, struct error *error);
bool verb_diff(struct shell *shell, const struct request *request, struct error *error);
bool verb_search(struct shell *shell, const struct request *request, struct error *error);
bool verb_save(struct shell *shell, const struct request *request, struct error *error);
bool verb_sql(struct shell *shell, const struct request *request, struct error *error);
/* In setting_verbs.c. */
bool verb_attach(struct shell *shell, const struct request *request, struct error *error);
bool verb_filter(struct shell *shell, const struct request *request, struct error *error);
bool verb_thread(struct shell *shell, const struct request *request, struct error *error);
bool verb_active(struct shell *shell, const struct request *request, struct error *error);
bool verb_set(struct shell *shell, const struct request *request, struct error *error);
bool verb_reset(struct shell *shell, const struct request *request, struct error *error);
