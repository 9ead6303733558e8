// The files of a stored stream. Reading never writes, and never leaves the store's directory.
#include <sys/xattr.h>

#include <numeric>

#include "../check.hpp"
#include "stream/engine/paths.hpp"
#include "stream/engine/results.hpp"
#include "stream/storage/table.hpp"
#include "targets.hpp"

namespace rabbet::stream::tests {
namespace {

std::string_view take_part(std::string_view& input) {
    constexpr std::string_view separator = "\n--\n";
    const std::string_view part = input.substr(0, input.find(separator));
    input.remove_prefix(std::min(part.size() + separator.size(), input.size()));
    return part;
}

void read_in_every_way(Snapshot snapshot) {
    const Descriptor& descriptor = *snapshot.descriptor;
    const auto [first, end] = snapshot.extent;
    std::string singly;
    const auto reader = snapshot.reader();
    std::vector<std::string> backwards;
    for (std::int64_t index = end - 1; index >= first; --index)
        backwards.push_back(text_of(copy_records(snapshot.descriptor, *reader, index, 1).front()));
    for (; !backwards.empty(); backwards.pop_back()) singly += ' ' + backwards.back();
    check(singly == text_of(snapshot.descriptor, *snapshot.reader()),
          "the order of reading changes no record");
    for (const DenseType type : {DenseType::float32, DenseType::int32}) {
        try {
            dense_records(descriptor, *snapshot.reader(), {}, type, first, end - first);
        } catch (const std::invalid_argument&) {  // NOLINT(bugprone-empty-catch): text, or no integer
        }
    }
    const RecordTable table(std::move(snapshot), first % 2 == 0 ? Rationals::exact : Rationals::float64);
    RecordTable::Columns columns(table.shape().schema.n_children);
    std::iota(columns.begin(), columns.end(), 0);
    std::int64_t rows = 0;
    for (const ArrowValues& batch : table.batches(columns)) rows += batch.length;
    check(rows == end - first, "a row for each record");
}

}  // namespace

void fuzz_descriptor(std::string_view input) {
    write_file("s.desc", input);
    std::optional<Descriptor> descriptor;
    try {
        descriptor = load_descriptor("s.desc");
    } catch (const CorruptDescriptor&) {
        return;
    }
    write_file("s.desc", descriptor->text());
    check(load_descriptor("s.desc").entries() == descriptor->entries(), "its text means the same");
}

// The input is the content of each of these files, and then the descriptor's attribute, with "\n--\n"
// between.
void fuzz_store(std::string_view input) {
    for (const char* name : {"s.desc", "s", "s.meta", "s.shadow", "s.meta.shadow", "s_segment_1",
                             "s_segment_2", "s_segment_2.shadow"}) {
        const std::string_view part = take_part(input);
        part.empty() ? remove_file(name) : write_file(name, part);
    }
    if (!input.empty()) setxattr("s.desc", "user.rabbet.stream", input.data(), input.size(), 0);
    try {
        read_in_every_way(snapshot_of(absolute("."), "s", {}));
    } catch (const InternalError&) {
        throw;
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a refusal
    }
}

}  // namespace rabbet::stream::tests
