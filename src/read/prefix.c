#include "read/prefix.h"

#include <ctype.h>
#include <stdlib.h>

enum { MOST_WORDS = 10, LONGEST_PREFIX = 250, LONGEST_THREAD_NAME = 15, EPOCH_DIGITS = 9 };
/* In a mask, these stand for a number and for a word that changes. No other digit is left there. */
enum { ANY_NUMBER = '9', ANY_WORD = '0' };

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

/* Reads the next unit of a line, and returns what stands for it in a mask. */
static char mask_next(const char **cursor)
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

/* The length of the text's prefix, if it has that mask; or 0. */
static size_t match(const char *mask, const char *text)
{
    const char *s = text;
    for (; *mask; mask++)
        if (!*s || mask_next(&s) != *mask)
            return 0;
    return !*s || is_blank(*s) || *s == '#' ? (size_t)(s - text) : 0;
}

/* The blank after a prefix is no part of the line's own indent. */
static void advance_past(struct line *line, size_t bytes)
{
    line_advance(line, bytes);
    line->inset -= line->inset > 0;
}

static enum evidence best_evidence(const struct line *line, const struct reader *const *readers)
{
    enum evidence best = FOREIGN;
    for (; line->length && *readers && best < PROVES; readers++) {
        enum evidence evidence = reader_evidence(*readers, line);
        best = MAX(best, evidence);
    }
    return best > PIECE ? best : FOREIGN;
}

/* stern prints a pod and its container, perhaps after a namespace. `last` is the last word. */
static bool names_pod(const char *start, const char *last, const char *end)
{
    return islower((unsigned char)*start) && islower((unsigned char)*last) &&
           memchr(start, '-', (size_t)(last - start)) &&
           strspn(start, "abcdefghijklmnopqrstuvwxyz-. " DIGITS) >= (size_t)(end - start);
}

/* Whether the words of this mask end in a time, a step of BuildKit's or a container's name. */
static bool ends_in_stamp(const char *mask, const char *last_word)
{
    static const char *const stamps[] = {"#9 9.9", "*|", "[*]", NULL};
    return strstr(last_word, "9:9:9") || pattern_matches_any(stamps, mask);
}

struct votes {
    double gain;
    size_t lines;
};

static void vote(struct votes *votes, enum evidence whole, enum evidence rest, size_t sure_words)
{
    /* Any log has lines that end in a number, so less evidence than this is none. */
    bool is_known = rest >= HINTS;
    /* Of two that are as good, the longer is right if it is surely a prefix too. */
    double bonus = 0.01 * (double)sure_words;
    votes->gain += is_known ? (double)rest - whole + bonus : whole >= HINTS ? -(double)whole : 0;
    votes->lines += is_known;
}

/* Counts what each run of the line's first words would gain as a prefix. */
static void try_words(const struct line *line, enum evidence whole,
                      const struct reader *const *readers, struct intern *masks)
{
    /* After a stamp, these are a log's fields: a tag, an id, a level, or Kubernetes' "stderr F". */
    static const char *const fields[] = {"*:", "*]", "(*)", "*9", "0", "F", NULL};
    char mask[LONGEST_PREFIX + 1] = "";
    const char *start = line->text, *s = start, *word = s, *word_mask = mask;
    bool is_stamped = false;
    for (size_t length = 0, words = 0; *s && length < LONGEST_PREFIX && words < MOST_WORDS;) {
        if ((mask[length++] = mask_next(&s)) == ' ') {
            word = s;
            word_mask = mask + length;
        }
        if (!is_blank(*s))
            continue;
        /* This is the time in a heading of perf's, without which its frame would do as well. */
        if (++words > 1 && strcmp(word_mask, "9.9:") == 0)
            return;
        bool is_epoch =
                 strspn(start, DIGITS) >= EPOCH_DIGITS && start + strspn(start, DIGITS ".") == s,
             is_stamp = is_epoch || ends_in_stamp(mask, word_mask),
             is_pod = !is_stamped && (words == 2 || words == 3) && names_pod(start, word, s);
        is_stamped |= is_stamp;
        /*
         * Words that are surely a prefix are one unless the rest is then understood worse, and
         * others only if it is understood better. ctest puts a number and a colon before each line.
         */
        bool is_sure = is_stamp || strcmp(mask, "9:") == 0 ||
                       (is_pod && s - start > LONGEST_THREAD_NAME) ||
                       (is_stamped && pattern_matches_any(fields, word_mask));
        if (!is_stamped && !is_pod && !strchr(":]", s[-1]))
            continue;
        struct line rest = *line;
        advance_past(&rest, (size_t)(s - start));
        vote(intern_slot(masks, mask, length, NULL), whole, best_evidence(&rest, readers),
             is_sure ? words : 0);
    }
}

void prefix_find(struct prefix *prefix, const line_list *lines, const struct reader *const *readers)
{
    free(prefix->mask);
    *prefix = (struct prefix){0};
    size_t quoted = 0, known = 0;

    CLEANUP(intern_deinit) struct intern masks;
    intern_init(&masks, sizeof(struct votes));
    VEC_FOR (line, *lines) {
        struct line rest = *line;
        if (quote_length(rest.text))
            advance_past(&rest, quote_length(rest.text));
        enum evidence whole = best_evidence(&rest, readers);
        /* A frame's number is no prefix, but BuildKit's step is. */
        if (*rest.text != '#' || (isdigit((unsigned char)rest.text[1]) &&
                                  !after_frame_number(rest.text, &(uint64_t){0})))
            try_words(&rest, whole, readers, &masks);
        known += whole >= HINTS;
        quoted += rest.text != line->text;
    }
    /* A few lines can begin with > by themselves, as when a name is wrapped. */
    prefix->is_quoted = 2 * quoted > known;
    double best = 0;
    const char *mask = NULL;
    for (uint32_t id = 0; id < masks.count; id++) {
        const struct votes *votes = intern_value(&masks, id);
        /* The log's lines around a bare dump are not that dump. */
        if (votes->gain > best && 2 * votes->lines > known) {
            best = votes->gain;
            mask = intern_key(&masks, id);
        }
    }
    prefix->mask = mask ? xstrdup(mask) : NULL;
}

/* Whether the line is dated, or has another container's name where the mask has one. */
static bool has_other_prefix(const char *mask, const char *text)
{
    const char *end = text + strcspn(text, BLANKS);
    for (const char *blank = mask; (blank = strchr(blank, ' ')); blank++)
        end = skip_blanks(end) + strcspn(skip_blanks(end), BLANKS);
    char mark = mask[strlen(mask) - 1];
    if (mark == '|' || (mark == ']' && *text == '['))
        return (end > text && end[-1] == mark) || looks_like_log(text);
    const char *second = text + strcspn(text, BLANKS) + 1;
    return looks_like_log(text) || (*mask == '#' && *text == '#') ||
           (end > second && names_pod(text, second, end));
}

enum stripped prefix_strip(struct prefix *prefix, struct line *line)
{
    size_t quote = prefix->is_quoted ? quote_length(line->text) : 0;
    if (quote)
        advance_past(line, quote);
    size_t own = prefix->mask ? match(prefix->mask, line->text) : 0;
    if (own)
        advance_past(line, own);
    else if (prefix->mask && line->length && !is_fence(line->text) &&
             has_other_prefix(prefix->mask, line->text))
        return STRIPPED_FOREIGN;
    if (is_fence(line->text))
        line_advance(line, line->length);
    line->gap += prefix->gap;
    prefix->gap = line->length ? 0 : line->gap + 1;
    return line->length ? STRIPPED_TEXT : STRIPPED_BLANK;
}
