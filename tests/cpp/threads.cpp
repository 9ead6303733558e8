// Threads that share an engine or a store. `make test-threads` runs these under ThreadSanitizer.
#include <atomic>
#include <future>
#include <thread>

#include "check.hpp"
#include "stream/engine/results.hpp"
#include "stream/engine/storage.hpp"
#include "stream/source/filler.hpp"
#include "stream/source/inbox.hpp"

namespace rabbet::stream::tests {
namespace {

constexpr std::string_view pushed_plan = R"(
DECLARE x INTEGER STREAM a, 1 PUSH
SELECT x STREAM disk FROM a
SELECT x STREAM segments FROM a RETENTION 200 2
SELECT x STREAM ring FROM a RETENTION 64 VOLATILE
)";

// Throws what the first of them threw.
void at_once(std::initializer_list<std::function<void()>> jobs) {
    std::vector<std::future<void>> running;
    for (const auto& job : jobs) running.push_back(std::async(std::launch::async, job));
    for (auto& job : running) job.get();
}

// Record n is n, or NULL if 7 divides that.
void push(Inbox& inbox, std::int64_t first, std::size_t count) {
    Parcel parcel = inbox.parcel(count);
    const Filler filler(inbox.descriptor(), parcel.block(), {});
    for (std::size_t row = 0; row < count; ++row, ++first)
        first % 7 == 0 ? filler.put_null(0, row) : filler.put_whole(0, row, first);
    filler.finish();
    inbox.push({&parcel, 1});
}

// Reads its newest records on two threads, as a query does.
void scan(const Snapshot& snapshot) {
    const auto read = [&] {
        const auto reader = snapshot.reader();
        for (std::int64_t n = std::max(reader->retained_from(), reader->count() - 64); n < reader->count();
             ++n) {
            const std::string text = text_of(copy_records(snapshot.descriptor, *reader, n, 1).front());
            check(text == (n % 7 == 0 ? "NULL" : std::to_string(n)),
                  "record " + std::to_string(n) + " is " + text);
        }
    };
    at_once({read, read});
}

// Repeats the work until the flag is set. The plan or the store may be closed meanwhile.
template <class Closed>
std::function<void()> until(const std::atomic<bool>& done, const std::function<void()>& work) {
    return [&done, work] {
        while (!done) {
            try {
                work();
            } catch (const Closed&) {  // NOLINT(bugprone-empty-catch)
            }
            std::this_thread::yield();
        }
    };
}

}  // namespace

void threads_share_an_engine() {
    std::string numbers;
    for (int number = 0; number < 3000; ++number) numbers += std::to_string(number) + ' ';
    write_file("x.txt", numbers);
    constexpr std::string_view plan =
        "DECLARE x INTEGER STREAM a, 1 TEXTFILE 'x.txt'\nSELECT MAX(x : 3) STREAM o FROM a";
    Engine engine;
    engine.compile(plan);
    const auto work = [&] {
        while (engine.run(50) > 0) engine.dense("o", {}, DenseType::float32);
    };
    Engine alone;
    at_once({work, work, [&] {
                 alone.compile(plan);
                 alone.run();
             }});
    check(text_of(engine) == text_of(alone), "two threads make the records that one does");
}

void threads_push_run_and_scan() {
    Engine engine;
    engine.compile(pushed_plan);
    std::atomic<bool> done = false;
    std::int64_t count = 0;
    const auto produce = [&] {
        Random random;
        const auto inbox = engine.find_inbox("a");
        for (int round = 0; round < 150; ++round) {
            const std::size_t size = 1 + random.below(random.below(4) == 0 ? 900 : 4);
            push(*inbox, std::exchange(count, count + static_cast<std::int64_t>(size)), size);
            while (round % 3 == 0 && inbox->pending() > 0 && !done) std::this_thread::yield();
        }
        inbox->end();
    };
    const auto run = [&] {
        const std::shared_ptr<void> at_the_end(nullptr, [&](void*) { done = true; });
        while (!engine.status().end_of_input) engine.run(100);
    };
    const auto scanning = [&](const char* stream) {
        return until<Interrupted>(done, [&engine, stream] { scan(snapshot_of(engine, stream, {})); });
    };
    at_once({produce, run, scanning("disk"), scanning("segments"), scanning("ring")});
    check(engine.status("disk").record_count == count, "each pushed record is stored");
}

void a_plan_closes_while_threads_use_it() {
    Engine engine;
    std::atomic<bool> done = false;
    const auto replace = [&] {
        const std::shared_ptr<void> at_the_end(nullptr, [&](void*) { done = true; });
        for (int round = 0; round < 20; ++round) {
            engine.compile(pushed_plan);
            push(*engine.inbox("a"), 0, 500);
            engine.run(300);
            if (round % 2 == 0) engine.close();
        }
    };
    at_once({replace, until<ConfigError>(done, [&] { engine.step(); }),
             until<ConfigError>(done, [&] { push(*engine.inbox("a"), 0, 0); }),
             until<ConfigError>(done, [&] { scan(snapshot_of(engine, "segments", {})); }),
             until<ConfigError>(done, [&] { scan(snapshot_of(engine, "ring", {})); })});
}

void threads_share_a_storage() {
    Engine engine;
    engine.compile(pushed_plan);
    push(*engine.inbox("a"), 0, 500);
    engine.run();
    engine.close();
    Storage storage("disk", "disk", engine.storage_dir(), "DEFAULT", {".", {}});
    std::atomic<bool> done = false;
    const auto read_and_close = [&] {
        const std::shared_ptr<void> at_the_end(nullptr, [&](void*) { done = true; });
        for (int round = 0; round < 20; ++round) scan(storage.snapshot("segments", {}));
        const Snapshot last = storage.snapshot("disk", {});
        storage.close();
        scan(last);
    };
    at_once({read_and_close, until<StorageError>(done, [&] { storage.records(-9, 9); }),
             until<StorageError>(done, [&] { scan(storage.snapshot("disk", {})); })});
}

}  // namespace rabbet::stream::tests
