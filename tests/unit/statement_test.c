#include "unit.h"

#include "servers/server.h"
#include "sql/shape.h"

extern const struct server_type mysql_server, postgres_server;
#define DIALECT_MYSQL (&mysql_server.dialect)
#define DIALECT_POSTGRES (&postgres_server.dialect)
static const struct sql_dialect *const dialects[] = {DIALECT_MYSQL, DIALECT_POSTGRES};

static void check(struct statement statement, const char *wanted)
{
    AUTO_FREE struct text shape = {0};
    if (!statement.size)
        statement.size = strlen(statement.bytes);
    statement_shape(&statement, &shape);
    assert_string_equal(shape.data, wanted);
}

/* Each case is a statement and its shape. */
static void check_all(struct statement settings, const char *const (*cases)[2], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        settings.bytes = cases[i][0];
        check(settings, cases[i][1]);
    }
}

#define CHECK_ALL(cases, ...) check_all((struct statement){__VA_ARGS__}, cases, COUNT_OF(cases))

TEST(either_dialect)
{
    static const char *const cases[][2] = {
        {"", ""},
        {"SET x = word", "SET x = ?"},
        {"set local a.b to one, two; SELECT a = b", "set local a.b to ?, ?; SELECT a = b"},
        {"SET a = one, SESSION b = DEFAULT, c = f(d), e = (SELECT g WHERE h = i)",
         "SET a = ?, SESSION b = DEFAULT, c = f(d), e = (SELECT g WHERE h = i)"},
        {"SET STATEMENT a = one FOR UPDATE t SET b = c",
         "SET STATEMENT a = ? FOR UPDATE t SET b = c"},
        {"ALTER ROLE r SET a = one", "ALTER ROLE r SET a = ?"},
        {"CREATE INDEX i ON t (c) WITH (a = one, b = two) WHERE c = d",
         "CREATE INDEX i ON t (c) WITH (a = ?, b = ?) WHERE c = d"},
        {"UPDATE t SET a = b", "UPDATE t SET a = b"},
        {"UPDATE t SET k = 5 WHERE id = 17", "UPDATE t SET k = ? WHERE id = ?"},
        {" select\tc\r\n  from sbtest2 where t1.a='x';\n", "select c from sbtest2 where t1.a=?;"},
        {"SELECT 'it''s', '', 'a\\\\', 'a\\nb', 'a' 'b', c", "SELECT ?, ?, ?, ?, ?, c"},
        {"SELECT N'a', x'1f', B'01', date'2020-01-01'", "SELECT ?, ?, ?, date?"},
        {"SELECT 0x1f, 0b01, 0o17, 1e5, 1E-5, 1.e+5, .5, 1_000", "SELECT ?, ?, ?, ?, ?, ?, ?, ?"},
        {"SELECT -1, a-1, a - -1, (a)+1, 2-1, a=+.5", "SELECT ?, a-?, a - ?, (a)+?, ?-?, a=?"},
        {"a BETWEEN -2 and - 1", "a BETWEEN ? and ?"},
        {"SELECT TRUE, false, NULL, ?, $1, a$b$c", "SELECT TRUE, false, NULL, ?, $1, a$b$c"},
        {"/* it's */ SELECT/**/a -- it's\n, '/*', '--', b -- c", "SELECT a , ?, ?, b"},
        {"SELECT a /*/ b */", "SELECT a"},
        {"SELECT 'unended", "SELECT ? ..."},
        {"SELECT a /* unended", "SELECT a ..."},
        {"SELECT 'a\\', b, 'c'", "SELECT ? ..."},
    };
    CHECK_ALL(cases, .dialect = DIALECT_MYSQL);
    CHECK_ALL(cases, .dialect = DIALECT_POSTGRES);
    CHECK_ALL(cases, .dialect = &(struct sql_dialect){0});
}

TEST(lists)
{
    static const char *const cases[][2] = {
        {"a IN (1) OR b in(-1,2,NULL) OR c", "a IN (?) OR b in(?, ...) OR c"},
        {"a IN ($1, $2, $3)", "a IN ($1, ...)"},
        {"(a, b) IN ((1, 2), (3, 4))", "(a, b) IN ((?, ?), ...)"},
        {"a IN (SELECT b, c FROM t WHERE d IN (1, 2))",
         "a IN (SELECT b, c FROM t WHERE d IN (?, ...))"},
        {"a = ANY (ARRAY['a'::text, 'b'::text])", "a = ANY (ARRAY[?::text, ...])"},
        {"f(1, 2, 3) LIMIT 1, 2", "f(?, ?, ?) LIMIT ?, ?"},
        {"VALUES (1, 'a')", "VALUES (?, ?)"},
        {"VALUES (1, 'a'),(2, NULL), (3, f(')')) RETURNING a, b",
         "VALUES (?, ?), ... RETURNING a, b"},
        {"VALUES ROW(1), ROW(2);", "VALUES ROW(?), ...;"},
        {"UPDATE a = VALUES(a), b = f(VALUES(b), 0)", "UPDATE a = VALUES(a), b = f(VALUES(b), ?)"},
    };
    CHECK_ALL(cases, .dialect = DIALECT_POSTGRES);
}

TEST(mysql)
{
    static const char *const cases[][2] = {
        {"SELECT \"a\", \"it's \"\"b\", _utf8mb4'c', _binary 0x1f", "SELECT ?, ?, ?, _binary ?"},
        {"SELECT `it's 5`, `a``b`, 'c'", "SELECT `it's 5`, `a``b`, ?"},
        {"SELECT 1st, d.2024_orders, 1e5x, 1.5x, $a", "SELECT 1st, d.2024_orders, ?, ?, $a"},
        {"SELECT 1--1, a--'b'\n# it's\r'\n, c", "SELECT ?-?, a--? , c"},
        {"SELECT /* /* */ a, 'b */'", "SELECT a, ?"},
        {"SELECT /*!40001 SQL_NO_CACHE */ /*+ SET_VAR(a='b') */ /*M! `c`, */ d", "SELECT d"},
        {"SELECT /*! '*/ a' */", "SELECT ..."},
        {"SELECT /*M!999999 /* */ a */", "SELECT ..."},
        {"SELECT /*+ QB_NAME(`*/ a`) */", "SELECT ..."},
        {"SELECT /*! # */ a\n */", "SELECT ..."},
        {"CREATE USER 'a'@'b', c@10.0.0.1 IDENTIFIED BY 'd'",
         "CREATE USER ?@?, c@? IDENTIFIED BY ?"},
        {"SET PASSWORD = PASSWORD(\"a\")", "SET PASSWORD = PASSWORD(?)"},
        {"CHANGE MASTER TO MASTER_PASSWORD='a'", "CHANGE MASTER TO MASTER_PASSWORD=?"},
        {"AS $js$ a $js$", "AS ? ..."},
        {"AS $\x95\\$ a $\x95\\$", "AS ? ..."},
        {"SELECT [a b], 5, [it's], 'c'", "SELECT [a b], ?, [it? ..."},
        {"SELECT `unended, 'a'", "SELECT ..."},
        {"SELECT 'é', 'é\\n', `éa`, é1, 'b'", "SELECT ?, ?, `éa`, é1, ?"},
        {"SELECT `é` FROM `t` WHERE a = 5 OR b = 'c' OR d",
         "SELECT `é` FROM `t` WHERE a = ? OR b = ? ..."},
        {"SELECT\xa0"
         "5",
         "SELECT\xa0?"},
        {"SELECT 1 --\xa0 a", "SELECT ? ..."},
    };
    CHECK_ALL(cases, .dialect = DIALECT_MYSQL);
}

TEST(postgres)
{
    static const char *const cases[][2] = {
        {"SELECT \"it's 5\", \"a\"\"b\\\", U&\"c\", 'd'",
         "SELECT \"it's 5\", \"a\"\"b\\\", U&\"c\", ?"},
        {"SELECT E'a\\'b', e'é\\\\', c", "SELECT ?, ?, c"},
        {"SELECT E'a' -- b\n 'c', d", "SELECT ?, d"},
        {"SELECT U&'a\\', u&'!0061' UESCAPE '!', b", "SELECT ?, ? UESCAPE ?, b"},
        {"SELECT $$it's$$, $a$ $$ $b$a$, $é1$ $É1$ $é1$, c", "SELECT ?, ?, ?, c"},
        {"SELECT $a$ unended $A$", "SELECT ? ..."},
        {"SELECT /* /* */ it's */ a--b\r, c # 5, d[1]", "SELECT a , c # ?, d[?]"},
        {"SELECT a`'b`'", "SELECT a`?"},
        {"SELECT 5a, 5a$$, '$$ b'", "SELECT ?, ? ..."},
    };
    CHECK_ALL(cases, .dialect = DIALECT_POSTGRES);
}

TEST(known_escapes)
{
    static const char *const on[][2] = {{"'a\\'b', 'c\\\\\\'''d', e", "?, ?, e"}};
    static const char *const off[][2] = {{"'a\\', b, 'e\\', c", "?, b, ?, c"},
                                         {"a LIKE 'b' ESCAPE '\\' OR c", "a LIKE ? ESCAPE ? OR c"}};
    static const char *const on_in_mysql[][2] = {
        {"\"a\\\", b, \"c\"", "? ..."},
        {"'\x95\\', b, 'c'", "? ..."},
        {"'\x95\\\\', b, 'c'", "? ..."},
    };
    static const char *const off_in_postgres[][2] = {{"'a\\', b, 'é\\', c", "?, b, ?, c"},
                                                     {"E'a'\n'b\\', c, '", "? ..."}};
    for (size_t i = 0; i < COUNT_OF(dialects); i++) {
        CHECK_ALL(on, .dialect = dialects[i], .backslashes = ESCAPES_ON);
        CHECK_ALL(off, .dialect = dialects[i], .backslashes = ESCAPES_OFF);
    }
    CHECK_ALL(on_in_mysql, .dialect = DIALECT_MYSQL, .backslashes = ESCAPES_ON);
    CHECK_ALL(off_in_postgres, .dialect = DIALECT_POSTGRES, .backslashes = ESCAPES_OFF);
}

/* The session has one setting now, and the statement was parsed with the other. */
TEST(changed_escapes)
{
    static const char *const parsed_without[][2] = {
        {"select f('C:\\', 'secret')", "select f(? ..."},
        {"select f('C:\\', 'secret', 'D:\\')", "select f(? ..."},
        {"select f('C:\\', 'secret') -- '", "select f(? ..."},
        {"select f('C:\\', 'secret', 'a parameter\\'s value')", "select f(? ..."},
    };
    static const char *const parsed_with[][2] = {
        {"select f('it\\'s secret')", "select f(? ..."},
        {"select f('a\\' secret -- ')", "select f(? ..."},
    };
    for (size_t i = 0; i < COUNT_OF(dialects); i++)
        for (int is_cut = 0; is_cut < 2; is_cut++) {
            CHECK_ALL(parsed_without, .dialect = dialects[i], .backslashes = ESCAPES_ON,
                      .is_cut = is_cut);
            CHECK_ALL(parsed_with, .dialect = dialects[i], .backslashes = ESCAPES_OFF,
                      .is_cut = is_cut);
        }
}

TEST(cuts)
{
    static const char *const cases[][2] = {
        {"SEL", "..."},
        {"SELECT a ", "SELECT a ..."},
        {"SELECT 'a", "SELECT ? ..."},
        {"SELECT 12e", "SELECT ? ..."},
        {"SELECT a -", "SELECT a ..."},
        {"VALUES (1, 2), ", "VALUES (?, ?), ..."},
        {"VALUES (1, 2), (3, 'a", "VALUES (?, ?), ..."},
        {"VALUES (1, 2), (3, 4)", "VALUES (?, ?), ..."},
        {"a IN (1, 2, 3", "a IN (?, ..."},
    };
    CHECK_ALL(cases, .dialect = DIALECT_MYSQL, .is_cut = true);
    CHECK_ALL(cases, .dialect = DIALECT_POSTGRES, .is_cut = true);
}

TEST(nul_bytes)
{
    check((struct statement){"a 'b\0c' d\0e", 11, .dialect = DIALECT_MYSQL}, "a ? d");
    check((struct statement){"a `b\0c` d", 9, .dialect = DIALECT_MYSQL}, "a ...");
}

/* One way for a server to read statements. */
struct mode {
    const struct sql_dialect *dialect;
    bool has_escapes, has_ansi_quotes, has_brackets, is_double_byte;
};

#define PICK(array) (array)[random_below(COUNT_OF(array))]

/*
 * Adds text that could be taken for the end of whatever it is in, escaped as a client would. A
 * secret is a Z or a 7, and no other part of a statement has either.
 */
static void add_filling(struct text *text, const struct mode *mode, const char *marker, char quote,
                        bool has_escapes)
{
    static const char *const pieces[] = {"'", "\"",  "`",  "\\", "]", "[",
                                         "#", "-- ", "$$", " ",  "é "};
    static const char *const double_bytes[] = {"\x95\\", "\x95`", "\x95]"};
    for (uint32_t n = random_below(4); n > 0; n--) {
        const char *piece =
            mode->is_double_byte && !random_below(3) ? PICK(double_bytes) : PICK(pieces);
        if (has_escapes && (*piece == '\\' || (*piece == quote && random_below(2))))
            text_add_char(text, '\\');
        else if (*piece == quote)
            text_add_char(text, quote);
        text_printf(text, "%s%s", piece, random_below(2) ? marker : "");
    }
}

static void add_quoted(struct text *text, const struct mode *mode, const char *opener,
                       const char *marker, bool has_escapes)
{
    char quote = opener[strlen(opener) - 1];
    if (quote == '[')
        quote = ']';
    text_printf(text, "%s%s", opener, marker);
    add_filling(text, mode, marker, quote, has_escapes);
    text_add_char(text, quote);
}

static void add_between(struct text *text, const struct mode *mode, const char *opener,
                        const char *closer)
{
    text_add(text, opener);
    add_filling(text, mode, "Z", 0, false);
    text_add(text, closer);
}

static void add_mysql_token(struct text *text, const struct mode *mode)
{
    static const char *const prefixes[] = {"'", "N'", "_utf8mb4'", "_binary '", "u@'"};
    static const char *const comments[][2] = {
        {"#Z", "\n"}, {"/*Z /*", "Z*/"}, {"/*!99999 /*Z*/", "Z*/"}, {"$a$Z", "$a$"}};
    static const char *const code_comments[] = {"/*! '*/Z", "/*M!100000 '*/Z",
                                                "/*+ SET_VAR(a='*/Z"};
    uint32_t comment = random_below(COUNT_OF(comments));
    switch (random_below(12)) {
    case 0:
        add_between(text, mode, comments[comment][0], comments[comment][1]);
        break;
    case 1:
        text_printf(text, "%s'*/", PICK(code_comments));
        break;
    case 2 ... 4:
        add_quoted(text, mode, mode->has_brackets && random_below(2) ? "[" : "`", "a", false);
        break;
    case 5 ... 7:
        add_quoted(text, mode, "\"", "Z", mode->has_escapes && !mode->has_ansi_quotes);
        break;
    default:
        add_quoted(text, mode, PICK(prefixes), "Z", mode->has_escapes);
    }
}

static void add_postgres_token(struct text *text, const struct mode *mode)
{
    switch (random_below(6)) {
    case 0:
        add_between(text, mode, "/*Z /*/ Z */", "Z*/");
        break;
    case 1:
        add_between(text, mode, "$Z1$Z$Z$", "Z$Z1$");
        break;
    case 2:
        add_quoted(text, mode, "\"", "a", false);
        break;
    case 3:
        add_quoted(text, mode, random_below(2) ? "E'" : "e'Z' --Z\n'", "Z", true);
        break;
    case 4:
        add_quoted(text, mode, "U&'", "Z", false);
        break;
    default:
        add_quoted(text, mode, "'", "Z", mode->has_escapes);
    }
}

static void add_token(struct text *text, const struct mode *mode)
{
    static const char *const plain[] = {"7",     "-77",  "7.7", ".7",    "7e7",     "7.E-7",
                                        "7_777", "0x7f", "0o7", "X'77'", "a IN (7", "t1.a$$b"};
    if (random_below(4) == 0)
        text_add(text, PICK(plain));
    else if (random_below(8) == 0)
        add_between(text, mode, "-- Z", "\n");
    else if (mode->dialect == DIALECT_MYSQL)
        add_mysql_token(text, mode);
    else
        add_postgres_token(text, mode);
    text_add(text, random_below(2) ? "," : " = ");
}

TEST(no_secret_shows_at_any_cut)
{
    enum { STATEMENTS = 4000 };
    int followed = 0;
    for (int round = 0; round < STATEMENTS; round++) {
        struct mode mode = {PICK(dialects), random_below(2), random_below(2), !random_below(4),
                            false};
        mode.is_double_byte = mode.dialect == DIALECT_MYSQL && random_below(2);
        AUTO_FREE struct text text = {0}, shape = {0};
        for (uint32_t n = 1 + random_below(5); n > 0; n--)
            add_token(&text, &mode);

        struct statement statement = {text.data, .dialect = mode.dialect};
        statement.backslashes = random_below(3); /* unknown, right or wrong */
        for (; statement.size <= text.length; statement.size++) {
            statement.is_cut = statement.size < text.length;
            text_cut(&shape, 0);
            statement_shape(&statement, &shape);
            if (strpbrk(shape.data, "Z7"))
                assert_string_equal(shape.data, text.data);
        }
        followed += !ends_with(shape.data, "...");
    }
    /* To give up at once would keep the secrets too. */
    assert_in_range(followed, STATEMENTS / 2, STATEMENTS);
}

RUN_TESTS(cmocka_unit_test(either_dialect), cmocka_unit_test(lists), cmocka_unit_test(mysql),
          cmocka_unit_test(postgres), cmocka_unit_test(known_escapes),
          cmocka_unit_test(changed_escapes), cmocka_unit_test(cuts), cmocka_unit_test(nul_bytes),
          cmocka_unit_test(no_secret_shows_at_any_cut))
