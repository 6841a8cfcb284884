// Each thread of a pool waits for a task that is still in the queue of the same pool.
#include <condition_variable>
#include <deque>
#include <future>
#include <iostream>
#include <mutex>
#include <thread>
#include <vector>

class Pool
{
  public:
    template <class Work> std::future<int> submit(Work work)
    {
        std::lock_guard<std::mutex> guard(mutex);
        tasks.emplace_back(work);
        filled.notify_one();
        return tasks.back().get_future();
    }

    void start(int size)
    {
        for (int i = 0; i < size; i++)
            std::thread([this] { run(); }).detach();
    }

  private:
    void run()
    {
        for (;;) {
            std::unique_lock<std::mutex> guard(mutex);
            filled.wait(guard, [this] { return !tasks.empty(); });
            auto task = std::move(tasks.front());
            tasks.pop_front();
            guard.unlock();
            task();
        }
    }

    std::mutex mutex;
    std::condition_variable filled;
    std::deque<std::packaged_task<int()>> tasks;
};

static Pool pool;

__attribute__((noinline)) int render_report(int number)
{
    auto chart = pool.submit([number] { return number * number; });
    return chart.get() + 1;
}

int main()
{
    std::vector<std::future<int>> reports;
    reports.reserve(8);
    for (int i = 0; i < 8; i++)
        reports.push_back(pool.submit([i] { return render_report(i); }));
    pool.start(4);
    std::cout << "ready" << std::endl;
    for (auto &report : reports)
        std::cout << report.get() << std::endl;
}
