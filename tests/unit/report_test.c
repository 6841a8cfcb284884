/* Properties of random profiles: what is written reads back, and views keep the total. */
#include "activity/judge.h"
#include "unit.h"

#include "activity/judge.h"
#include "profile/graph.h"
#include "profile/tree.h"
#include "read/dump.h"
#include "symbol/names.h"
#include "write/format.h"

#include <sys/mman.h>
#include <unistd.h>

enum { PROFILES = 300 };

static const char *const names[] = {"main",
                                    "poll",
                                    "db::Table::scan",
                                    "f",
                                    "operator<",
                                    "operator>>",
                                    "Map<int, long>::find(int, char)",
                                    "Box::operator()",
                                    "operator new",
                                    "(anonymous namespace)::run",
                                    "libc.so.6+0x891f0",
                                    "[truncated]",
                                    "JS:*draw /app/a.js:1:2",
                                    "semi;colon",
                                    "com,ma",
                                    "open(",
                                    "close)",
                                    "x::ends in 7",
                                    "Builtin:A builtin",
                                    "caf\xc3\xa9\xff",
                                    "net/http.(*conn).serve",
                                    "<T as Drop>::drop",
                                    "quo\"te",
                                    "main::{lambda#1}::operator()"};

static struct profile *random_profile(void)
{
    struct profile *profile = profile_create(true);
    AUTO_FREE frame_list stack = {0};
    for (uint32_t samples = 1 + random_below(40), thread = 1; samples > 0; samples--) {
        stack.count = random_below(2) ? stack.count / 2 : 0;
        for (uint32_t more = 1 + random_below(5); more > 0; more--) {
            struct frame frame = {
                .name = profile_add_string(profile, names[random_below(COUNT_OF(names))]),
                .line = random_below(3)};
            frame.file = frame.line ? profile_add_string(profile, "a.c") : NO_STRING;
            VEC_PUSH(stack, profile_add_frame(profile, &frame));
        }
        struct tally tally = {{.pid = 1, .tid = (int32_t)thread++, .state = 1 + random_below(4)},
                              profile_add_stack(profile, &stack)};
        profile_add_samples(profile, profile_add_tally(profile, &tally), 1);
    }
    return profile;
}

static char *spell(const struct profile *profile, const struct view *view,
                   const struct format *format)
{
    char *text;
    size_t size;
    struct profile *viewed = view_apply(view, profile, format->shape);
    struct printout out = {.profile = viewed, .stream = open_memstream(&text, &size)};
    format->write(&out);
    fclose(out.stream);
    profile_destroy(viewed);
    return text;
}

static void check_round_trip(const char *name)
{
    const struct format *format = format_named(name);
    for (int i = 0; i < PROFILES; i++) {
        struct view view = {.lines = random_below(2)};
        struct profile *original = random_profile(), *read = profile_create(true);
        AUTO_FREE char *first = spell(original, &view, format);
        int fd = memfd_create("dump", 0);
        assert_int_equal(pwrite(fd, first, strlen(first), 0), strlen(first));
        struct stream *stream = stream_open(fd);
        assert_true(dump_read(stream, name, read, &(struct dump_settings){.keep_ids = true},
                              &(struct error){0}));
        stream_close(stream);
        AUTO_FREE char *second = spell(read, &view, format);
        assert_string_equal(first, second);
        assert_int_equal(read->samples, original->samples);
        profile_destroy(original);
        profile_destroy(read);
    }
}

TEST(text_reads_back)
{
    check_round_trip("text");
}

TEST(folded_reads_back)
{
    check_round_trip("folded");
}

TEST(bt_reads_back)
{
    check_round_trip("bt");
}

TEST(views_keep_the_total)
{
    for (int i = 0; i < PROFILES; i++) {
        struct view view = {.rename = random_below(2) ? name_short : NULL,
                            .judge = activity_judge,
                            .lines = random_below(2),
                            .depth = random_below(4),
                            .by = {BY_STATE, BY_THREAD, BY_SYSCALL},
                            .by_count = random_below(4),
                            .invert = random_below(2)};
        struct profile *profile = random_profile();
        struct profile *viewed =
            view_apply(&view, profile, (enum view_shape)random_below(SHAPE_GRAPH + 1));
        CLEANUP(tree_deinit) struct tree tree;
        CLEANUP(graph_deinit) struct graph graph;
        tree_init(&tree, viewed, random_below(5));
        graph_init(&graph, viewed, 0);
        uint64_t selves = 0, branches = tree.root->hidden_total;
        VEC_FOR (function, graph.functions) {
            assert_in_range(function->total, function->self, profile->samples);
            selves += function->self;
        }
        for (size_t child = 0; child < tree.root->child_count; child++)
            branches += tree.root->children[child]->total;
        assert_int_equal(viewed->samples, profile->samples);
        assert_int_equal(viewed->timeline.count, profile->samples);
        assert_int_equal(selves, profile->samples);
        assert_int_equal(branches, profile->samples);
        profile_destroy(viewed);
        profile_destroy(profile);
    }
}

TEST(focus_and_ignore_share_out_the_total)
{
    regex_t pattern;
    assert_int_equal(regcomp(&pattern, "operator|^f$", REG_EXTENDED), 0);
    for (int i = 0; i < PROFILES; i++) {
        struct profile *profile = random_profile();
        struct profile *kept = view_apply(&(struct view){.focus = &pattern}, profile, SHAPE_STACKS);
        struct profile *rest =
            view_apply(&(struct view){.ignore = &pattern}, profile, SHAPE_STACKS);
        assert_int_equal(kept->samples + rest->samples, profile->samples);
        AUTO_PROFILE struct profile *labelled = view_apply(&(struct view){.focus = &pattern,
                                                                          .judge = activity_judge,
                                                                          .lines = true,
                                                                          .by = {BY_THREAD},
                                                                          .by_count = 1},
                                                           profile, SHAPE_FUNCTIONS);
        assert_int_equal(labelled->samples, kept->samples);
        profile_destroy(kept);
        profile_destroy(rest);
        profile_destroy(profile);
    }
    regfree(&pattern);
}

RUN_TESTS(cmocka_unit_test(text_reads_back), cmocka_unit_test(folded_reads_back),
          cmocka_unit_test(bt_reads_back), cmocka_unit_test(views_keep_the_total),
          cmocka_unit_test(focus_and_ignore_share_out_the_total))
