// Stores and sources, without a plan.
#include <algorithm>
#include <stdexcept>

#include "check.hpp"
#include "fuzz/targets.hpp"
#include "stream/engine/paths.hpp"
#include "stream/engine/storage.hpp"
#include "stream/storage/disk_reader.hpp"
#include "stream/storage/disk_writer.hpp"
#include "stream/storage/ring.hpp"
#include "stream/storage/table.hpp"

namespace rabbet::stream::tests {
namespace {

Declaration random_stream(Random& random) {
    constexpr FieldType types[]{FieldType::byte,    FieldType::integer, FieldType::uint,
                                FieldType::float32, FieldType::float64, FieldType::string};
    Declaration stream;
    for (std::size_t count = 1 + random.below(11); count > 0; --count) {
        const FieldType type = types[random.below(std::size(types))];
        const std::size_t size = type == FieldType::string ? 1 + random.below(9) : 1;
        stream.fields.push_back({"f" + std::to_string(count), type, size});
    }
    stream.storage.capacity = static_cast<std::int64_t>(random.below(2) * random.below(90));
    stream.storage.segments = static_cast<std::int64_t>(random.below(4));
    return stream;
}

// Fills the block, and adds the text of each record to `expected`.
void fill(const std::shared_ptr<const Descriptor>& descriptor, Block block, Random& random,
          std::vector<std::string>& expected) {
    for (Column& column : block.columns) column.has_nulls = random.below(4) == 0;
    for (std::size_t record = 0; record < block.count; ++record) {
        std::vector<std::byte> values;
        std::vector<std::uint8_t> mask(descriptor->mask_bytes());
        for (std::size_t index = 0; index < block.columns.size(); ++index) {
            const Column& column = block.columns[index];
            const std::size_t width = descriptor->places()[index].width;
            for (std::byte& value : std::span(column.values + record * width, width)) {
                values.push_back(value = static_cast<std::byte>(1 + random.below(64)));
            }
            column.nulls[record] = random.below(2);
            if (column.has_nulls) mask[index / 8] |= column.nulls[record] << (index % 8);
        }
        expected.push_back(text_of(Record(descriptor, 0, {values.data(), mask.data(), 1}, 0)));
    }
}

void compare(const std::shared_ptr<const Descriptor>& descriptor, Records& records,
             const std::vector<std::string>& expected) {
    check(records.count() == std::ssize(expected), "the count");
    for (std::int64_t index = records.retained_from(); index < records.count();) {
        for (const Record& record : copy_records(descriptor, records, index, 37)) {
            check(text_of(record) == expected[index++], "a record");
        }
    }
}

// The rows of all its columns, as Arrow batches.
std::int64_t exported_rows(Snapshot snapshot) {
    const RecordTable table(std::move(snapshot));
    std::int64_t rows = 0;
    for (const ArrowValues& batch : table.batches(table.columns({}))) rows += batch.length;
    return rows;
}

void empty_directory() {
    for (const std::string& name : names_in(".")) remove_file(name);
}

}  // namespace

void stores_return_what_they_took() {
    Random random;
    for (int round = 0; round < 40; ++round) {
        empty_directory();
        const Declaration stream = random_stream(random);
        const auto descriptor = std::make_shared<const Descriptor>(stream, 1);
        const Layout layout(absolute("s"), stream.storage);
        DiskWriter writer(*descriptor, layout, 1 + random.below(5000));
        DiskReader reader(*descriptor, layout, writer.extent());
        Ring ring(*descriptor, 1 + random.below(300));
        BlockBuffer buffer(*descriptor, 400);
        std::vector<std::string> expected;
        std::vector<std::pair<Snapshot, std::vector<std::string>>> earlier;
        for (int blocks = 0; blocks < 5; ++blocks) {
            const Block block = buffer.block(1 + random.below(random.below(2) ? 3 : 400));
            fill(descriptor, block, random, expected);
            writer.append(block);
            writer.flush();
            ring.append(block);
            compare(descriptor, reader, expected);
            compare(descriptor, ring, expected);
            for (Records* records : std::initializer_list<Records*>{&reader, &ring})
                earlier.emplace_back(Snapshot("s", descriptor, {}, *records, {}), expected);
            const Extent found = measure(layout, descriptor->size_bytes());
            check(found.count == reader.count() && found.retained_from == reader.retained_from(),
                  "the extent");
        }
        for (auto& [snapshot, content] : earlier) {
            compare(descriptor, *snapshot.reader(), content);
            const std::int64_t retained = snapshot.retained;
            check(exported_rows(std::move(snapshot)) == retained, "the rows of a snapshot");
        }
    }
}

void damaged_stores_are_read_or_refused() {
    write_file("x.txt", "1 one NULL two 3 NULL 4 four 5 five");
    Engine engine;
    engine.compile(
        "DECLARE x INTEGER, s STRING[4] STREAM a, 1 TEXTFILE 'x.txt'\n"
        "SELECT s, AVG(x : 1) STREAM o FROM a RETENTION 2 0");
    engine.run();
    engine.close();
    const std::string directory = engine.storage_dir();
    Random random;
    int opened = 0;
    for (int round = 0; round < 1000; ++round) {
        constexpr const char* names[]{"o.desc", "o.meta", "o_segment_0", "o_segment_2", "o_segment_1.shadow"};
        const std::string path = joined(directory, names[random.below(std::size(names))]);
        const std::string sound = File::open(path).read_text(SIZE_MAX);
        write_file(path, random.damage(sound.empty() ? std::string(45, '\0') : sound));
        try {
            Storage storage("o", "o", directory, "DEFAULT", {absolute("."), {}});
            exported_rows(storage.snapshot("o", {}));
            const std::int64_t count = storage.record_count();
            for (std::int64_t index = storage.retained_from(); index < count; ++index) {
                text_of(storage.records(index, 1).front());
            }
            ++opened;
        } catch (const Error& error) {
            check(std::string_view(error.what()).size() > 20, "a refusal has a reason");
        }
        write_file(path, sound);
    }
    check(opened > 100 && opened < 900, "some damage is found, and some cannot be");
}

void damaged_text_is_read_or_refused() {
    Declaration stream;
    stream.fields = {{"s", FieldType::string, 3}, {"v", FieldType::float32, 2}, {"b", FieldType::byte}};
    const Descriptor descriptor(stream, 1);
    BlockBuffer buffer(descriptor, 9);
    Random random;
    int refused = 0;
    for (int round = 0; round < 3000; ++round) {
        write_file("x.txt", random.damage("\xEF\xBB\xBF\"a b\" +1e-50 NA 255\r\nc -2.5e38 .5 +0\n\"\""));
        const bool strict = random.below(2) == 0;
        const Reading reading{SourceKind::text_file, random.below(2) == 0,
                              strict ? BadTokens::error : BadTokens::null};
        try {
            const auto source = open_source(descriptor, File::open("x.txt"), reading);
            source->read(buffer.block(9));
            source->read(buffer.block(2));
        } catch (const DataError&) {
            check(strict, "only a strict reader refuses a token");
            ++refused;
        }
    }
    check(refused > 300, "most damage is found");
}

void seeds_pass_their_fuzz_targets() {
    for (const Target& target : targets) {
        const std::string folder = joined(parent_of(__FILE__), "fuzz/seeds/" + std::string(target.name));
        check(!names_in(folder).empty(), "no seeds in " + folder);
        for (const std::string& name : names_in(folder))
            target.run(File::open(joined(folder, name)).read_text(SIZE_MAX));
    }
}

}  // namespace rabbet::stream::tests
