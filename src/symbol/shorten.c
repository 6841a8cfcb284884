#include "symbol/shorten.h"

#include <ctype.h>

#define ANONYMOUS "(anonymous namespace)"
#define RUST_HASH_LENGTH strlen("::h0123456789abcdef")

static bool is_word(char c)
{
    return isalnum((unsigned char)c) || c == '_' || c == '$' || (c & 0x80);
}

/* The length of the first of `choices` that `s` starts with, or 0. */
static size_t match_any(const char *s, const char *const *choices)
{
    for (; *choices; choices++)
        if (starts_with(s, *choices))
            return strlen(*choices);
    return 0;
}

static bool at_operator(const char *name, const char *s)
{
    return *s == 'o' && starts_with(s, "operator") && !is_word(s[8]) &&
           (s == name || !is_word(s[-1]));
}

/* The length of `operator` with its symbol. A conversion has none, and gives 0. */
static size_t operator_length(const char *s)
{
    static const char *const symbols[] = {
        " new[]", " delete[]", " new ", " new(", " new<", "\"\" ", "()", "[]", "<=>", "->*", "<<=",
        ">>=",    "->",        "<<",    ">>",    "<=",    ">=",    "==", "!=", "&&",  "||",  "++",
        "--",     "+=",        "-=",    "*=",    "/=",    "%=",    "^=", "&=", "|=",  NULL};
    size_t length = match_any(s + 8, symbols);
    if (length == 5) /* "new" is whole only with what follows it, which is not part of it */
        length = 4;
    if (!length && s[8] && strchr("+-*/%^&|~!=<>,", s[8]))
        length = 1;
    return length ? 8 + length : 0;
}

/* Returns what follows the bracketed group that starts at `s`. */
static const char *skip_group(const char *s)
{
    const char *start = s;
    size_t angles = 0, others = 0;
    do {
        size_t length = at_operator(start, s) ? operator_length(s) : 0;
        if (length)
            s += length - 1;
        else if (strchr("([{", *s))
            others++;
        else if (strchr(")]}", *s))
            others -= others > 0;
        else if (!others && *s == '<') /* within other brackets, it may mean "less than" */
            angles++;
        else if (!others && *s == '>' && s[-1] != '-')
            angles -= angles > 0;
        s++;
    } while (*s && (angles || others));
    return s;
}

/* Copies {lambda(int)#1} or <Vec<T> as Drop> without the groups that follow a word inside it. */
static const char *copy_group(const char *s, struct text *out)
{
    const char *start = s, *end = skip_group(s);
    while (s < end) {
        bool after_word = s > start && is_word(s[-1]);
        if (after_word && (*s == '<' || *s == '[' || (*s == '(' && *start == '{')))
            s = skip_group(s);
        else
            text_add_char(out, *s++);
    }
    return s;
}

static const char *copy_operator(const char *s, struct text *out)
{
    size_t length = operator_length(s);
    if (length) {
        text_append(out, s, length);
        return s + length + starts_with(s + length, " <");
    }
    /* A conversion, or delete: the type runs up to the parameters. */
    while (*s && (*s != '(' || starts_with(s, ANONYMOUS))) {
        if (*s == '(')
            s = copy_group(s, out);
        else if (*s == '<' || starts_with(s, "[abi:"))
            s = skip_group(s);
        else
            text_add_char(out, *s++);
    }
    return s;
}

static const char *skip_qualifiers(const char *s)
{
    static const char *const words[] = {" const", " volatile", " restrict", " noexcept",
                                        " &&",    " &",        NULL};
    for (size_t length; (length = match_any(s, words)) && !is_word(s[length]);)
        s += length;
    return s;
}

/* Rust's <T as Trait>::f and path::<impl T>::f name a scope, unlike f::<T> and C++'s f<T>. */
static bool opens_scope(const char *s, const struct text *out)
{
    return out->length == 0 ||
           (ends_with(out->data, "::") && (starts_with(s, "<impl ") || starts_with(s, "<lambda")));
}

static bool is_rust_hash(const char *s)
{
    return starts_with(s, "::h") && strspn(s + 3, "0123456789abcdef") == 16 && !s[19];
}

void shorten(const char *name, struct text *shown)
{
    static const char *const prefixes[] = {"non-virtual thunk to ",
                                           "virtual thunk to ",
                                           "covariant return thunk to ",
                                           "TLS init function for ",
                                           "TLS wrapper function for ",
                                           "transaction clone for ",
                                           NULL};
    size_t prefix = match_any(name, prefixes);

    AUTO_FREE struct text out = {0};
    text_cut(&out, 0);
    for (const char *s = name + prefix; *s && !starts_with(s, " [clone ") && !is_rust_hash(s);) {
        if (at_operator(name, s)) {
            s = copy_operator(s, &out);
        } else if (*s == '{' || (*s == '(' && starts_with(s, ANONYMOUS)) ||
                   (*s == '<' && opens_scope(s, &out))) {
            s = copy_group(s, &out);
        } else if (*s == '<' || *s == '[' || *s == '(') {
            if (ends_with(out.data, "::"))
                text_cut(&out, out.length - 2);
            s = *s == '(' ? skip_qualifiers(skip_group(s)) : skip_group(s);
        } else if (*s == ' ') { /* what came before was the return type */
            s += strspn(s, " *&");
            if (*s)
                text_cut(&out, 0);
        } else {
            text_add_char(&out, *s++);
        }
    }
    text_append(shown, name, out.length ? prefix : strlen(name));
    text_add(shown, out.data);
}

/* Whether the brackets hold a name, as in Foo::<init> or py::<module>, and not a type, as in
 * Rust's f::<u8>, or more than a word, as in gcc's ::<lambda(int)>. */
static bool is_name_in_brackets(const char *s)
{
    static const char *const types[] = {"bool>", "char>", "str>", "usize>", "isize>", NULL};
    size_t length = strspn(s + 1, "abcdefghijklmnopqrstuvwxyz");
    return length > 1 && s[1 + length] == '>' && !match_any(s + 1, types);
}

/* Rust's new scheme gives each crate a number: std[e28293b1aa0f68bd]::f. */
static bool is_crate_number(const char *s)
{
    size_t length = *s == '[' ? strspn(s + 1, "0123456789abcdef") : 0;
    return length >= 8 && starts_with(s + 1 + length, "]::");
}

bool shorten_applies(const char *name)
{
    const char *s = name;
    if (strlen(name) > RUST_HASH_LENGTH && is_rust_hash(name + strlen(name) - RUST_HASH_LENGTH))
        return true;
    while (is_word(*s) || (*s && strchr(" ~*&", *s)) || starts_with(s, "::")) {
        if (at_operator(name, s))
            return true;
        s += *s == ':' ? 2 : 1;
    }
    if (s == name)
        return starts_with(s, ANONYMOUS) || (*s == '<' && strstr(s, ">::"));
    /* An interpreter puts a blank before a place or a remark: work (app.py:12), block in <main>. */
    if (starts_with(name, "py::") || (*s == '<' && s[-1] == ':' && is_name_in_brackets(s)) ||
        (s[-1] == ' ' && (*s == '<' || (*s == '(' && !starts_with(s, ANONYMOUS) && s[1] != '*' &&
                                        !starts_with(name, "decltype")))))
        return false;
    return *s == '<' || *s == '(' || is_crate_number(s) || (*s == '{' && s[-1] == ':') ||
           starts_with(s, "[abi:") || starts_with(s, "[clone ");
}
