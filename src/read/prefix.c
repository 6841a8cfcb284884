#include "read/prefix.h"

#include "read/syntax.h"

#include <ctype.h>
#include <stdlib.h>

enum { MOST_WORDS = 10, LONGEST_PREFIX = 250, LONGEST_THREAD_NAME = 15 };
#define ANY_NUMBER '\1'
#define ANY_WORD '\2'

/* These change within one log: its months, its days and its levels. */
static size_t changing_word_length(const char *s)
{
    static const char words[] =
        " Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec Mon Tue Wed Thu Fri Sat Sun "
        "DEBUG INFO WARN WARNING ERROR Note Warning stdout stderr ";
    char word[12] = " ";
    size_t length = 0;
    while (length < sizeof(word) - 3 && isalpha((unsigned char)s[length]))
        length++;
    memcpy(word + 1, s, length);
    word[length + 1] = ' ';
    return length >= 3 && strstr(words, word) ? length : 0;
}

/* Reads the next unit of a line, and returns what stands for it in a pattern. */
static char mask(const char **cursor)
{
    const char *s = *cursor;
    size_t blanks = strspn(s, BLANKS), digits = strspn(s, DIGITS), word = changing_word_length(s);
    /* The kernel pads its seconds, as in [   12.5]. */
    *cursor += MAX(blanks + digits + word, 1) + (*s == '[' ? strspn(s + 1, " ") : 0);
    return (char)(blanks ? ' ' : digits ? ANY_NUMBER : word ? ANY_WORD : *s);
}

static size_t quote_length(const char *text)
{
    size_t length = *text == '>' ? strspn(text, "> ") : 0;
    while (length && text[length - 1] == ' ')
        length--;
    return length;
}

static size_t match(const char *pattern, const char *text)
{
    const char *s = text;
    for (; *pattern; pattern++)
        if (!*s || mask(&s) != *pattern)
            return 0;
    return !*s || *s == ' ' || *s == '\t' || *s == '#' ? (size_t)(s - text) : 0;
}

/* rsyslog spells a tab so. */
static void advance_past(struct line *line, size_t bytes)
{
    line_advance(line, bytes);
    line->inset -= line->inset > 0;
    if (starts_with(line->text, "#011")) {
        line_advance(line, strlen("#011"));
        line->has_tab = true;
    }
}

static enum evidence best_evidence(const struct line *line, const struct reader *const *readers)
{
    enum evidence best = FOREIGN;
    for (; line->length && *readers && best < PROVES; readers++) {
        enum evidence evidence = (*readers)->recognize(line);
        best = MAX(best, evidence);
    }
    return best > PIECE ? best : FOREIGN;
}

/* How much a line's first words look like a prefix. */
enum likeness {
    UNLIKE,
    POSSIBLE, /* it is one if the rest is better understood without it */
    SURE      /* it is one unless the rest is then understood worse */
};

/* The first words of a line, as they are read one by one. */
struct opening {
    const char *start, *word, *end; /* of the line, of its last word so far, and of that word */
    size_t words;
    bool is_stamped; /* a word so far was surely a log's */
};

static bool is_decimal(const char *s, const char *end)
{
    size_t whole = strspn(s, DIGITS);
    return whole && s[whole] == '.' && s + whole + 1 + strspn(s + whole + 1, DIGITS) == end;
}

static bool has_time_of_day(const char *pattern)
{
    static const char time[] = {ANY_NUMBER, ':', ANY_NUMBER, ':', ANY_NUMBER, '\0'};
    return strstr(pattern, time) != NULL;
}

/* stern prints a pod and its container, perhaps after a namespace. */
static bool names_pod(const struct opening *opening)
{
    size_t length = (size_t)(opening->end - opening->start);
    return (opening->words == 2 || opening->words == 3) &&
           islower((unsigned char)*opening->start) && islower((unsigned char)*opening->word) &&
           memchr(opening->start, '-', (size_t)(opening->word - opening->start)) &&
           strspn(opening->start, "abcdefghijklmnopqrstuvwxyz-. " DIGITS) >= length;
}

/* `pattern` is that of the last word. */
static enum likeness judge_opening(struct opening *opening, const char *pattern)
{
    const char *start = opening->start, *word = opening->word, *end = opening->end;
    size_t digits = strspn(start, DIGITS);
    bool is_first = opening->words == 1,
         is_epoch = is_first && digits >= 9 && start + strspn(start, DIGITS ".") == end,
         is_ctest = is_first && digits && start + digits + 1 == end && end[-1] == ':',
         is_buildkit = opening->words == 2 && *start == '#' && is_decimal(word, end),
         ends_container = end[-1] == '|' || (*start == '[' && end[-1] == ']');
    if (is_ctest)
        return SURE;
    if (has_time_of_day(pattern) || is_epoch || is_buildkit || ends_container) {
        opening->is_stamped = true;
        return SURE;
    }
    if (!opening->is_stamped && names_pod(opening))
        return end - start > LONGEST_THREAD_NAME ? SURE : POSSIBLE;
    if (!opening->is_stamped)
        return strchr(":]", end[-1]) ? POSSIBLE : UNLIKE;
    /* Kubernetes has "stderr F" after the time. */
    bool is_field = strchr(":]", end[-1]) || (*word == '(' && end[-1] == ')') ||
                    isdigit((unsigned char)end[-1]) || (*pattern == ANY_WORD && !pattern[1]) ||
                    (*word == 'F' && end == word + 1);
    return is_field ? SURE : POSSIBLE;
}

struct votes {
    double gain;
    size_t lines;
};

/* Counts what each run of the line's first words would gain as a prefix. */
static void try_words(const struct line *line, const struct reader *const *readers,
                      struct intern *patterns)
{
    char pattern[LONGEST_PREFIX + 1] = "";
    int whole = -1;
    struct opening opening = {.start = line->text, .word = line->text};
    const char *s = line->text, *word_pattern = pattern;
    for (size_t length = 0; *s && length < LONGEST_PREFIX && opening.words < MOST_WORDS;) {
        pattern[length++] = mask(&s);
        if (pattern[length - 1] == ' ') {
            opening.word = s;
            word_pattern = pattern + length;
        }
        if (*s != ' ' && *s != '\t')
            continue;
        opening.words++;
        opening.end = s;
        /* This is the time in a heading of perf's, without which its frame would do as well. */
        if (opening.words > 1 && s[-1] == ':' && is_decimal(opening.word, s - 1))
            return;
        enum likeness likeness = judge_opening(&opening, word_pattern);
        if (likeness == UNLIKE)
            continue;
        struct line rest = *line;
        advance_past(&rest, (size_t)(s - line->text));
        whole = whole < 0 ? (int)best_evidence(line, readers) : whole;
        enum evidence evidence = best_evidence(&rest, readers);
        evidence =
            evidence < HINTS ? FOREIGN : evidence; /* any log has lines that end in a number */
        struct votes *votes = intern_slot(patterns, pattern, length, NULL);
        /* Of two that are as good, the longer is right if it is surely one too. */
        double bonus = likeness == SURE ? 0.01 * (double)opening.words : 0;
        votes->gain += evidence ? (double)evidence - whole + bonus : whole >= HINTS ? -whole : 0;
        votes->lines += evidence != FOREIGN;
    }
}

void prefix_find(struct prefix *prefix, const line_list *lines, const struct reader *const *readers)
{
    prefix_deinit(prefix);
    size_t quoted = 0, known = 0;

    CLEANUP(intern_deinit) struct intern patterns;
    intern_init(&patterns, sizeof(struct votes));
    VEC_FOR (line, *lines) {
        struct line rest = *line;
        if (quote_length(rest.text))
            advance_past(&rest, quote_length(rest.text));
        if (*rest.text != '#' || (isdigit((unsigned char)rest.text[1]) &&
                                  !after_frame_number(rest.text, &(uint64_t){0})))
            try_words(&rest, readers, &patterns);
        known += best_evidence(&rest, readers) >= HINTS;
        quoted += rest.text != line->text;
    }
    /* A few lines can begin with > by themselves, as when a name is wrapped. */
    prefix->is_quoted = 2 * quoted > known;
    double best = 0;
    const char *pattern = NULL;
    for (uint32_t id = 0; id < patterns.count; id++) {
        const struct votes *votes = intern_value(&patterns, id);
        /* The log's lines around a bare dump are not that dump. */
        if (votes->gain > best && 2 * votes->lines > known) {
            best = votes->gain;
            pattern = intern_key(&patterns, id);
        }
    }
    prefix->pattern = pattern ? xstrdup(pattern) : NULL;
}

/* Whether the line is dated, or has another container's name where the pattern has one. */
static bool has_other_prefix(const char *pattern, const char *text)
{
    const char *end = text + strcspn(text, BLANKS);
    for (const char *blank = pattern; (blank = strchr(blank, ' ')); blank++)
        end = skip_blanks(end) + strcspn(skip_blanks(end), BLANKS);
    char mark = pattern[strlen(pattern) - 1];
    if (mark == '|' || (mark == ']' && *text == '['))
        return (end > text && end[-1] == mark) || looks_like_log(text);
    struct opening opening = {text, text + strcspn(text, BLANKS) + 1, end, 2, false};
    return looks_like_log(text) || (*pattern == '#' && *text == '#') ||
           (end > opening.word && names_pod(&opening));
}

enum stripped prefix_strip(struct prefix *prefix, struct line *line)
{
    size_t quote = prefix->is_quoted ? quote_length(line->text) : 0;
    if (quote)
        advance_past(line, quote);
    size_t own = prefix->pattern ? match(prefix->pattern, line->text) : 0;
    if (own)
        advance_past(line, own);
    else if (prefix->pattern && line->length && !is_fence(line->text) &&
             has_other_prefix(prefix->pattern, line->text))
        return STRIPPED_FOREIGN;
    if (is_fence(line->text))
        line_advance(line, line->length);
    line->gap += prefix->gap;
    prefix->gap = line->length ? 0 : line->gap + 1;
    return line->length ? STRIPPED_TEXT : STRIPPED_BLANK;
}

void prefix_deinit(struct prefix *prefix)
{
    free(prefix->pattern);
    *prefix = (struct prefix){0};
}
