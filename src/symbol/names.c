#include "symbol/names.h"

#include "symbol/shorten.h"

#include <setjmp.h>
#include <stdlib.h>
#include <sys/resource.h>

#define HAVE_DECL_BASENAME 1
#ifdef HAVE_LIBIBERTY_DEMANGLE_H
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

/* Both came after RHEL 8's libiberty. It shows Rust's old names as C++, and leaves the new ones. */
#ifndef DMGL_NO_RECURSE_LIMIT
#define DMGL_NO_RECURSE_LIMIT 0
#endif
#ifndef HAVE_RUST_DEMANGLE_CALLBACK
#define rust_demangle_callback NULL
#endif

/* Back-references let a short name spell out gigabytes. */
enum { LONGEST_DEMANGLED = 4 << 20 };

struct sink {
    struct text *text;
    jmp_buf overflow;
};

static void collect(const char *piece, size_t size, void *arg)
{
    struct sink *sink = arg;
    if (sink->text->length + size > LONGEST_DEMANGLED)
        longjmp(sink->overflow, 1);
    if (size) /* an empty piece can be NULL */
        text_append(sink->text, piece, size);
}

static bool run_demangler(int (*demangler)(const char *, int, demangle_callbackref, void *),
                          const char *mangled, int options, struct text *plain)
{
    struct sink sink = {.text = plain};
    text_cut(plain, 0);
    if (setjmp(sink.overflow))
        return false;
    return demangler && demangler(mangled, options, collect, &sink) && plain->length > 0;
}

static size_t longest_mangled(void)
{
    enum { STACK_PER_BYTE = 256 };
    static size_t longest;
    struct rlimit limit;
    if (!longest && getrlimit(RLIMIT_STACK, &limit) == 0)
        longest = MIN(limit.rlim_cur / STACK_PER_BYTE, NAMES_LONGEST_MANGLED);
    return longest;
}

static bool demangle(const char *raw, bool full, struct text *plain)
{
    /* Without this test, a C function called `f` would be taken for the type float. */
    if ((!starts_with(raw, "_Z") && !starts_with(raw, "_R")) || strlen(raw) > longest_mangled())
        return false;
    /* Rust's old scheme is also valid C++, so it is tried first. */
    if (run_demangler(rust_demangle_callback, raw, full ? DMGL_VERBOSE : 0, plain))
        return true;
    /* The limit that is lifted here would refuse every name over 1,024 bytes. */
    int options = DMGL_ANSI | DMGL_NO_RECURSE_LIMIT | (full ? DMGL_PARAMS : DMGL_RET_DROP);
    return run_demangler(cplus_demangle_v3_callback, raw, options, plain);
}

/* DTrace and perf can undo only the C++ half of Rust's old scheme:
 * _$LT$a..B$GT$::f::h0123456789abcdef. That is done again, so that the library can undo the whole.
 */
static bool demangle_rest(const char *half, bool full, struct text *plain)
{
    static const char hash[] = "17h0123456789abcdef";
    if (!strstr(half, "::") ||
        !(strstr(half, "$LT$") || strstr(half, "$u") || strstr(half, "$RF$")) ||
        strlen(half) > NAMES_LONGEST_MANGLED)
        return false;
    const char *last = strrchr(half, ':') + 1;
    bool has_hash = *last == 'h' && strlen(last) == strlen(hash) - 2 &&
                    strspn(last + 1, "0123456789abcdef") == strlen(last + 1);
    AUTO_FREE struct text mangled = {0};
    text_add(&mangled, "_ZN");
    for (const char *part = half, *end; part; part = *end ? end + 2 : NULL) {
        end = strstr(part, "::") ? strstr(part, "::") : strchr(part, '\0');
        text_printf(&mangled, "%td%.*s", end - part, (int)(end - part), part);
    }
    text_printf(&mangled, "%sE", has_hash ? "" : hash);
    return run_demangler(rust_demangle_callback, mangled.data, full && has_hash ? DMGL_VERBOSE : 0,
                         plain);
}

/* Where @GLIBC_2.2.5 or @@GLIBC_2.3.2 starts; or the name's length. */
static size_t version_start(const char *name)
{
    size_t at = strcspn(name, "@ ");
    bool versioned = at > 0 && name[at] == '@' && strcmp(name + at, "@plt") != 0 &&
                     !strpbrk(name + at, " /()<>");
    return versioned ? at : strlen(name);
}

void name_full(const char *raw, struct text *shown)
{
    AUTO_FREE struct text bare = {0}, plain = {0};
    text_append(&bare, raw, version_start(raw));
    if (demangle(bare.data, true, &plain) || demangle_rest(bare.data, true, &plain))
        text_printf(shown, "%s%s", plain.data, raw + bare.length);
    else
        text_add(shown, raw);
}

/* Removes one suffix that a compiler gave to a copy or a part of a function. */
static bool strip_clone_suffix(struct text *name)
{
    static const struct {
        const char *word;
        bool numbered; /* always; Go has functions called x.part and x.clone */
    } suffixes[] = {{".cold", false},  {".localalias", false}, {".abi0", false},
                    {".isra", true},   {".part", true},        {".constprop", true},
                    {".clone", true},  {".lto_priv", true},    {".llvm", true},
                    {".__uniq", true}, {".__part", true},      {".specialized", true}};

    size_t end = name->length;
    while (end > 0 && name->data[end - 1] >= '0' && name->data[end - 1] <= '9')
        end--;
    bool numbered = end < name->length && end > 0 && name->data[end - 1] == '.';
    end = numbered ? end - 1 : name->length;
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        size_t length = strlen(suffixes[i].word);
        if (end > length && (numbered || !suffixes[i].numbered) &&
            memcmp(name->data + end - length, suffixes[i].word, length) == 0) {
            text_cut(name, end - length);
            return true;
        }
    }
    return false;
}

/* Demanglers put it in brackets, and rustc has written it in hex. */
static void strip_llvm_suffix(struct text *name)
{
    const char *mark = strstr(name->data, ".llvm."), *number = mark ? mark + strlen(".llvm.") : "";
    const char *end = number + strspn(number, "0123456789ABCDEF@");
    bool is_enclosed =
        mark && mark > name->data + 2 && starts_with(mark - 2, " (") && strcmp(end, ")") == 0;
    if (mark && mark > name->data && end > number && (is_enclosed || !*end))
        text_cut(name, (size_t)(mark - name->data) - (is_enclosed ? 2 : 0));
}

void name_short(const char *raw, struct text *shown)
{
    AUTO_FREE struct text bare = {0}, plain = {0};
    /* Folded stacks mark kernel, JIT and inlined frames as in name_[k]. */
    size_t length = strlen(raw);
    const char *mark =
        raw + length -
        (length > 4 && starts_with(raw + length - 4, "_[") && raw[length - 1] == ']' ? 4 : 0);
    text_append(&bare, raw, MIN(version_start(raw), (size_t)(mark - raw)));
    strip_llvm_suffix(&bare);
    while (strip_clone_suffix(&bare))
        continue;
    if (demangle(bare.data, false, &plain) || demangle_rest(bare.data, false, &plain))
        shorten(plain.data, shown);
    else if (shorten_applies(bare.data))
        shorten(bare.data, shown);
    else
        text_add(shown, bare.data);
    text_add(shown, mark);
}
