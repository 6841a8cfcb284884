#include "symbol/names.h"

#include "runtimes/runtime.h"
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

/* The demangler recurses, and takes up to 256 bytes of stack for each byte of a name. */
static bool fits_stack(const char *mangled)
{
    enum { STACK_PER_BYTE = 256, ALWAYS_THERE = 64 << 10 };
    size_t length = strlen(mangled), needed = length * STACK_PER_BYTE;
    struct rlimit limit;
    return needed <= ALWAYS_THERE ||
           (length <= NAMES_LONGEST_MANGLED && getrlimit(RLIMIT_STACK, &limit) == 0 &&
            needed <= limit.rlim_cur);
}

static bool demangle(const char *raw, bool full, struct text *plain)
{
    /* Without this test, a C function called `f` would be taken for the type float. */
    if ((!starts_with(raw, "_Z") && !starts_with(raw, "_R")) || !fits_stack(raw))
        return false;
    /* Rust's old scheme is also valid C++, so it is tried first. */
    if (run_demangler(rust_demangle_callback, raw, full ? DMGL_VERBOSE : 0, plain))
        return true;
    /* The limit that is lifted here would refuse every name over 1,024 bytes. */
    int options = DMGL_ANSI | DMGL_NO_RECURSE_LIMIT | (full ? DMGL_PARAMS : DMGL_RET_DROP);
    return run_demangler(cplus_demangle_v3_callback, raw, options, plain);
}

/*
 * DTrace and perf undo only the C++ half of Rust's old scheme, and leave a name like
 * _$LT$a..B$GT$::f::h0123456789abcdef. This mangles it again, so that the library can undo it all.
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

/* Cuts the name at `suffix`, if that is what comes before `end`. */
static bool strip_suffix(struct text *name, size_t end, const char *suffix)
{
    size_t length = strlen(suffix);
    bool has_it = end > length && memcmp(name->data + end - length, suffix, length) == 0;
    if (has_it)
        text_cut(name, end - length);
    return has_it;
}

/* Removes one suffix that a compiler gave to a copy or a part of a function. */
static bool strip_clone_suffix(struct text *name)
{
    /* These count only with a number after them, since x.part or x.clone can be a method's name. */
    static const char *const numbered[] = {".isra",   ".part",     ".constprop",
                                           ".clone",  ".lto_priv", ".llvm",
                                           ".__uniq", ".__part",   ".specialized"};
    size_t end = name->length;
    while (end > 0 && name->data[end - 1] >= '0' && name->data[end - 1] <= '9')
        end--;
    bool has_number = end < name->length && end > 0 && name->data[end - 1] == '.';
    end = has_number ? end - 1 : name->length;
    for (size_t i = 0; has_number && i < COUNT_OF(numbered); i++)
        if (strip_suffix(name, end, numbered[i]))
            return true;
    /* A name may come from a dump, which does not say what runtime it belongs to. */
    for (const struct runtime *const *each = runtimes; *each; each++)
        if ((*each)->variant_suffix && strip_suffix(name, end, (*each)->variant_suffix))
            return true;
    return strip_suffix(name, end, ".cold") || strip_suffix(name, end, ".localalias");
}

/* Removes LLVM's .llvm.NUMBER where a demangler has put it in brackets, or rustc in hex. */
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
