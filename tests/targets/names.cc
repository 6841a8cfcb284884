// C++ names that are hard to shorten.
#include "target.h"

#include <map>
#include <string>
#include <utility>

extern "C" FRAME void f(void)
{
    about_to_sleep("sleeper");
    while (forever)
        pause();
}

namespace
{
template <typename T> struct Box {
    FRAME bool operator<(const T &) const
    {
        f();
        return true;
    }
    FRAME explicit operator bool() const
    {
        return *this < T();
    }
    FRAME std::string operator()(int, char) const
    {
        return *this ? "yes" : "no";
    }
};
} // namespace

namespace db
{
template <typename T> FRAME std::pair<int, int> run(T)
{
    auto lambda = [](int n) FRAME { return Box<T>()(n, 'x').size(); };
    return {static_cast<int>(lambda(1)), 0};
}
} // namespace db

template <typename T> static void *worker(void *)
{
    db::run(T());
    return nullptr;
}

int main()
{
    begin();
    start(worker<std::map<int, std::string>>, nullptr);
    start(worker<std::make_integer_sequence<long, 800>>, nullptr);
    serve(nullptr);
}
