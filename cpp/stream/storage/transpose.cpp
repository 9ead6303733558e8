#include "stream/storage/transpose.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <utility>

namespace rabbet::stream {
namespace {

// The same in every record, so that the compiler can shuffle whole vectors.
template <class Word, std::size_t... column>
struct Shape {
    static constexpr std::size_t columns = sizeof...(column);
    template <std::size_t>
    using Bytes = std::byte* __restrict;

    static void move(std::byte* to, const std::byte* from) {
        Word word;
        std::memcpy(&word, from, sizeof word);
        std::memcpy(to, &word, sizeof word);
    }

    [[gnu::noinline]] static void pack(std::size_t count, std::byte* __restrict records,
                                       Bytes<column>... values) {
        for (std::size_t i = 0; i < count; ++i) {
            (move(records + (i * columns + column) * sizeof(Word), values + i * sizeof(Word)), ...);
        }
    }

    [[gnu::noinline]] static void unpack(std::size_t count, const std::byte* __restrict records,
                                         Bytes<column>... values) {
        for (std::size_t i = 0; i < count; ++i) {
            (move(values + i * sizeof(Word), records + (i * columns + column) * sizeof(Word)), ...);
        }
    }

    static void transpose(std::byte* records, Block block, std::size_t first, std::size_t count) {
        pack(count, records, block.columns[column].values + first * sizeof(Word)...);
    }

    static void transpose(const std::byte* records, Block block, std::size_t first, std::size_t count) {
        unpack(count, records, block.columns[column].values + first * sizeof(Word)...);
    }
};

// Records that are const are read, and others written.
template <class Word, class Byte>
bool transpose_words(const Descriptor& descriptor, Byte* records, Block block, std::size_t first,
                     std::size_t count) {
    const std::size_t columns = block.columns.size();
    const auto is_word = [](const Place& place) { return place.width == sizeof(Word); };
    if (columns < 2 || columns > 4 || !std::ranges::all_of(descriptor.places(), is_word)) return false;
    if (columns == 2) Shape<Word, 0, 1>::transpose(records, block, first, count);
    if (columns == 3) Shape<Word, 0, 1, 2>::transpose(records, block, first, count);
    if (columns == 4) Shape<Word, 0, 1, 2, 3>::transpose(records, block, first, count);
    return true;
}

}  // namespace

bool transpose_to_records(const Descriptor& descriptor, Block block, std::size_t first, std::size_t count,
                          std::byte* records) {
    return transpose_words<std::uint32_t>(descriptor, records, block, first, count) ||
           transpose_words<std::uint64_t>(descriptor, records, block, first, count);
}

bool transpose_to_columns(const Descriptor& descriptor, const std::byte* records, Block block,
                          std::size_t first, std::size_t count) {
    return transpose_words<std::uint32_t>(descriptor, records, block, first, count) ||
           transpose_words<std::uint64_t>(descriptor, records, block, first, count);
}

}  // namespace rabbet::stream
