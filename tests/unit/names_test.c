#include "unit.h"

#include "symbol/names.h"

static void check(void (*rename)(const char *, struct text *), const char *raw, const char *wanted)
{
    AUTO_FREE struct text shown = {0};
    rename(raw, &shown);
    assert_string_equal(shown.data, wanted);
}

TEST(mangled_names)
{
    static const char *const cases[][2] = {
        {"_ZN11ha_innobase10index_readEPhPKhj16ha_rkey_function", "ha_innobase::index_read"},
        {"_ZN11ha_innobase10index_readEPhPKhj16ha_rkey_function.cold", "ha_innobase::index_read"},
        {"_Z3maxIiET_S0_S0_", "max"},
        {"_ZNK3FooclEi", "Foo::operator()"},
        {"_ZN3FooixEm", "Foo::operator[]"},
        {"_ZlsI3FooERSoS1_RKT_", "operator<<"},
        {"_ZltI3FooEbRKT_S3_", "operator<"},
        {"_ZgtI3FooEbRKT_S3_", "operator>"},
        {"_ZN3FooIiEptEv", "Foo::operator->"},
        {"_ZN3FoocmEi", "Foo::operator,"},
        {"_Znwm", "operator new"},
        {"_ZdaPv", "operator delete[]"},
        {"_ZdlPvm", "operator delete"},
        {"_ZNK3FoocvSt6vectorIiSaIiEEEv", "Foo::operator std::vector"},
        {"_ZN3FooIiED2Ev", "Foo::~Foo"},
        {"_ZN12_GLOBAL__N_13runEv", "(anonymous namespace)::run"},
        {"_ZZ4mainENKUliE0_clEi", "main::{lambda#2}::operator()"},
        {"_ZZNK3Foo3barEiENKUlvE_clEv", "Foo::bar::{lambda#1}::operator()"},
        {"_ZN3Foo4nameB5cxx11Ev", "Foo::name"},
        {"_ZThn8_N3Foo3runEv", "non-virtual thunk to Foo::run"},
        {"_ZNSt6thread4joinEv@@GLIBCXX_3.4.11", "std::thread::join"},
        {"_ZN3std2io5stdio6_print17h0123456789abcdefE.llvm.42", "std::io::stdio::_print"},
        {"_ZN4core3ptr42drop_in_place$LT$alloc..string..String$GT$17h0123456789abcdefE",
         "core::ptr::drop_in_place"},
        {"_RINvNtCs1234_4core3mem4swapmE", "core::mem::swap"},
        {"_Znonsense", "_Znonsense"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        check(name_short, cases[i][0], cases[i][1]);
    check(name_full, "_ZNK3FooclEi@V1", "Foo::operator()(int) const@V1");
}

TEST(plain_names)
{
    static const char *const cases[][2] = {
        {"pthread_cond_wait@@GLIBC_2.3.2", "pthread_cond_wait"},
        {"work.constprop.0.isra.1.cold", "work"},
        {"std::vector<int> db::scan<int (*)(char), (1>2)>(int, char*) const &", "db::scan"},
        {"unsigned long* find<a<b>, c>(d) [clone .part.0]", "find"},
        {"operator_like(int)", "operator_like"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        check(name_short, cases[i][0], cases[i][1]);

    static const char *const untouched[] = {"f",
                                            "i",
                                            "runtime.clone",
                                            "main.init.0",
                                            "net/http.(*conn).serve",
                                            "main.Map[...]",
                                            "JS:*<anonymous> /app/@scope/a.js:1:2",
                                            "libc.so.6+0x891f0",
                                            "[vdso]+0x7c0",
                                            "memcpy@plt",
                                            "(",
                                            "<"};
    for (size_t i = 0; i < COUNT_OF(untouched); i++)
        check(name_short, untouched[i], untouched[i]);
}

TEST(hostile_names_end_quickly)
{
    AUTO_FREE struct text deep = {0}, doubling = {0}, shown = {0};
    text_add(&deep, "_Z1fI");
    while (deep.length < NAMES_LONGEST_MANGLED - 8)
        text_add_char(&deep, 'P');
    text_add(&deep, "iEvv");
    name_full(deep.data, &shown);

    /* Each argument is the one before it, twice. */
    text_add(&doubling, "_Z1f1aIiE");
    for (const char *c = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *c; c++)
        text_printf(&doubling, "S_IS%c_S%c_E", *c, *c);
    check(name_full, doubling.data, doubling.data);
    check(name_short, doubling.data, "f");
}

TEST(any_name_keeps_something)
{
    static const char *const pieces[] = {"<", ">",     "(", ")",  "[",        "]",      "{",
                                         "}", "::",    " ", "a",  "operator", " const", "->",
                                         "@", ".cold", ",", "_Z", "1"};
    for (int round = 0; round < 50000; round++) {
        AUTO_FREE struct text raw = {0}, shown = {0};
        for (uint32_t n = 1 + random_below(10); n > 0; n--)
            text_add(&raw, pieces[random_below(COUNT_OF(pieces))]);
        name_short(raw.data, &shown);
        assert_in_range(shown.length, 1, 20 * raw.length);
    }
}

RUN_TESTS(cmocka_unit_test(mangled_names), cmocka_unit_test(plain_names),
          cmocka_unit_test(hostile_names_end_quickly), cmocka_unit_test(any_name_keeps_something))
