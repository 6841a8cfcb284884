#include "unit.h"

#include "runtime/statement_shape.h"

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
    static const char *const off[][2] = {{"'a\\', b, 'é\\', c", "?, b, ?, c"}};
    static const char *const on_in_mysql[][2] = {
        {"\"a\\\", b, \"c\"", "? ..."},
        {"'\x95\\', b, 'c'", "? ..."},
        {"'\x95\\\\', b, 'c'", "? ..."},
    };
    static const char *const off_in_postgres[][2] = {{"E'a'\n'b\\', c, '", "? ..."}};
    for (enum sql_dialect dialect = DIALECT_MYSQL; dialect <= DIALECT_POSTGRES; dialect++) {
        CHECK_ALL(on, .dialect = dialect, .backslashes = ESCAPES_ON);
        CHECK_ALL(off, .dialect = dialect, .backslashes = ESCAPES_OFF);
    }
    CHECK_ALL(on_in_mysql, .dialect = DIALECT_MYSQL, .backslashes = ESCAPES_ON);
    CHECK_ALL(off_in_postgres, .dialect = DIALECT_POSTGRES, .backslashes = ESCAPES_OFF);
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
    check((struct statement){"a 'b\0c' d", 9, .dialect = DIALECT_POSTGRES}, "a ? ...");
}

RUN_TESTS(cmocka_unit_test(either_dialect), cmocka_unit_test(lists), cmocka_unit_test(mysql),
          cmocka_unit_test(postgres), cmocka_unit_test(known_escapes), cmocka_unit_test(cuts),
          cmocka_unit_test(nul_bytes))
