#include "kernel/collector.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <functional>
#include <utility>

#include "kernel/bits.hpp"
#include "kernel/buffer.hpp"

namespace rabbet {

namespace {

// Few enough that what is gathered stays in the cache until the kernel reads it.
constexpr std::size_t gathered_bytes = std::size_t{128} << 10;
constexpr std::size_t prefetch_distance = 48;

// A state is its header, and then a buffer for each parameter.
Buffer& buffer_of(State* state, std::size_t parameter) {
    return reinterpret_cast<Buffer*>(state + 1)[parameter];
}

bool is_fixed_width(Kind kind) {
    return kind != Kind::text && kind != Kind::bytes && kind != Kind::list && kind != Kind::record;
}

// Such values lie in the buffer as in a column. Others are packed: a byte for "not NULL", a length where
// there is one, and the content.
bool is_plain(const Type& type) { return !type.optional && is_fixed_width(type.kind); }

void pack(const Type& type, const Column& column, std::int64_t row, Buffer& buffer, Heap& heap) {
    const bool is_valid = column.is_valid(row);
    buffer.append(heap, &is_valid, 1);
    if (!is_valid) return;
    if (type.kind == Kind::record) {
        for (std::size_t i = 0; i < type.children.size(); ++i) {
            pack(type.children[i], *column.children[i], row, buffer, heap);
        }
    } else if (type.kind == Kind::list) {
        const auto [first, length] = column.at<ListEntry>(row);
        buffer.append(heap, &length, sizeof length);
        for (std::int64_t i = 0; i < length; ++i)
            pack(type.children[0], *column.children[0], first + i, buffer, heap);
    } else if (is_fixed_width(type.kind)) {
        const std::size_t width = traits(type.kind).width;
        buffer.append(heap, static_cast<const char*>(column.data) + row * width, width);
    } else {
        const std::string_view bytes = column.at<Text>(row).view();
        const auto length = static_cast<std::uint32_t>(bytes.size());
        buffer.append(heap, &length, sizeof length);
        buffer.append(heap, bytes.data(), length);
    }
}

template <class T>
T take(const char*& packed) {
    T value;
    std::memcpy(&value, packed, sizeof value);
    packed += sizeof value;
    return value;
}

// Text stays in the buffer, and the column views it.
void unpack(const char*& packed, Output& column, std::int64_t row) {
    const Kind kind = column.type().kind;
    if (!take<bool>(packed)) {
        column.set_null(row);
    } else if (kind == Kind::record) {
        for (std::size_t i = 0; i < column.type().children.size(); ++i) unpack(packed, column.child(i), row);
    } else if (kind == Kind::list) {
        const auto length = take<std::int64_t>(packed);
        const std::int64_t first = column.append_list(row, length);
        for (std::int64_t i = 0; i < length; ++i) unpack(packed, column.child(0), first + i);
    } else if (is_fixed_width(kind)) {
        const std::size_t width = traits(kind).width;
        std::memcpy(static_cast<char*>(column.data) + row * width, packed, width);
        packed += width;
    } else {
        const auto length = take<std::uint32_t>(packed);
        column.at<Text>(row) = Text({packed, length});
        packed += length;
    }
}

// Adds a whole column of plain values. Window frames and sorted input bring runs of rows for one state.
template <class Width>
void append_runs(States states, std::size_t parameter, const char* values, Width width, Heap& heap) {
    for (std::size_t row = 0, end = 0; row < states.size(); row = end) {
        for (end = row + 1; end < states.size() && states[end] == states[row];) ++end;
        if (end + prefetch_distance < states.size())
            buffer_of(states[end + prefetch_distance], parameter).prefetch();
        Buffer& buffer = buffer_of(states[row], parameter);
        if (end == row + 1) {
            buffer.append(heap, values + row * width, width);  // a size that the compiler may know
        } else {
            buffer.append(heap, values + row * width, (end - row) * width);
        }
    }
}

Buffer content_of(State* state, std::size_t parameter) {
    return state->owner != 0 ? buffer_of(state, parameter) : Buffer{};
}

// One parameter's buffers as a column of lists, for some rows at a time.
class Lists {
  public:
    Lists(const Type& type, States states, std::size_t parameter)
        : column_(type), states_(states), parameter_(parameter) {}

    const Column* describe(std::int64_t first, std::int64_t end) {
        std::size_t needed = 0;
        for (std::int64_t row = first; row < end; ++row) {
            const Buffer buffer = content_of(states_[row], parameter_);
            if (buffer.in_one_piece() == nullptr) needed += buffer.size();
        }
        if (needed > room_) {
            gathered_ = std::make_unique_for_overwrite<char[]>(needed);
            room_ = needed;
        }
        column_.reset(end);
        char* free = gathered_.get();
        for (std::int64_t row = first; row < end; ++row) {
            const Buffer buffer = content_of(states_[row], parameter_);
            const char* bytes = buffer.in_one_piece();
            if (bytes == nullptr) {
                buffer.copy_to(free);
                bytes = std::exchange(free, free + buffer.size());
            }
            describe_row(row, {bytes, buffer.size()});
        }
        return &column_;
    }

  private:
    void describe_row(std::int64_t row, std::span<const char> bytes) {
        Output& elements = column_.child(0);
        if (!is_plain(elements.type())) {
            const std::int64_t first = elements.rows();
            for (const char* packed = bytes.data(); packed != bytes.data() + bytes.size();) {
                unpack(packed, elements, column_.append_list(row, 1));
            }
            column_.at<ListEntry>(row) = {.offset = first, .length = elements.rows() - first};
            return;
        }
        // The values are aligned, so all lists are stretches of one column that may start anywhere.
        alignas(16) static char origin = 0;
        const int shift = std::countr_zero(traits(elements.type().kind).width);
        const auto distance =
            reinterpret_cast<std::intptr_t>(bytes.data()) - reinterpret_cast<std::intptr_t>(&origin);
        elements.data = &origin;
        elements.validity = nullptr;
        column_.at<ListEntry>(row) = {.offset = bytes.empty() ? 0 : distance >> shift,
                                      .length = std::ssize(bytes) >> shift};
    }

    OwnedColumn column_;
    States states_;
    std::size_t parameter_;
    std::unique_ptr<char[]> gathered_;
    std::size_t room_ = 0;
};

}  // namespace

Collector::Collector(const Kernel& description) : AggregateKernel(description), finish_(description) {
    for (Type& parameter : finish_.parameters) {
        parameter = {.kind = Kind::list, .optional = false, .children = {parameter}, .field_names = {}};
    }
    owns_memory = true;
    state_size = sizeof(State) + parameters.size() * sizeof(Buffer);
}

void Collector::start(const Workspace& workspace, State* state) const {
    if (state->owner != 0) return;
    state->owner = workspace.owner;
    std::fill_n(&buffer_of(state, 0), parameters.size(), Buffer{});
}

Status Collector::add_rows(Workspace& workspace, const Column* const* arguments, States states,
                           std::int64_t count) const {
    Heap& heap = *workspace.heap;
    const std::int64_t stride = states.size() == 1 ? 0 : 1;
    std::int64_t rows = 0;
    for (const ValidityWord word : workspace.active) rows += std::popcount(word);
    if (rows == 0) return Status::ok;
    // A pass of its own, so that the cache misses on many states overlap.
    if (stride == 0) start(workspace, states[0]);
    if (stride == 1) for_each_row(workspace.active, [&](std::int64_t row) { start(workspace, states[row]); });

    for (std::size_t i = 0; i < parameters.size(); ++i) {
        const Column& column = *arguments[i];
        const std::size_t width = traits(parameters[i].kind).width;
        const auto add = [&](auto append) {
            for_each_row(workspace.active,
                         [&](std::int64_t row) { append(buffer_of(states[row * stride], i), row); });
        };
        const auto add_plain = [&](auto size) {
            const auto* values = static_cast<const char*>(column.data);
            if (rows == count) {
                append_runs(states, i, values, size, heap);
            } else {
                add([&](Buffer& buffer, std::int64_t row) {
                    buffer.append(heap, values + row * size, size);
                });
            }
        };
        if (!is_plain(parameters[i])) {
            add([&](Buffer& buffer, std::int64_t row) { pack(parameters[i], column, row, buffer, heap); });
        } else if (stride == 0 && rows == count) {
            buffer_of(states[0], i).append(heap, column.data, count * width);
        } else if (width == 8) {
            add_plain(std::integral_constant<std::size_t, 8>());
        } else if (width == 4) {
            add_plain(std::integral_constant<std::size_t, 4>());
        } else {
            add_plain(width);
        }
    }
    return Status::ok;
}

Status Collector::add_states(Workspace& workspace, States sources, States targets) const {
    for (std::size_t pair = 0; pair < sources.size(); ++pair) {
        if (sources[pair]->owner == 0) continue;
        start(workspace, targets[pair]);
        for (std::size_t i = 0; i < parameters.size(); ++i) {
            buffer_of(targets[pair], i).append(*workspace.heap, buffer_of(sources[pair], i));
        }
    }
    return Status::ok;
}

Status Collector::finalize(Context& context, States states, Output& output) const {
    std::vector<std::unique_ptr<Lists>> lists;
    lists.reserve(parameters.size());
    for (const Type& type : finish_.parameters)
        lists.push_back(std::make_unique<Lists>(type, states, lists.size()));
    std::vector<const Column*> arguments(lists.size());
    const std::span words(output.validity, word_count(output.rows()));
    std::vector<ValidityWord> have_value(words.size());

    // The kernel computes only the valid rows, and so takes a few states at a time.
    for (std::int64_t first = 0, end = 0; first < std::ssize(states); first = end) {
        std::ranges::fill(words, 0);
        for (std::size_t bytes = 0; end < std::ssize(states) && bytes < gathered_bytes; ++end) {
            for (std::size_t i = 0; i < lists.size(); ++i) bytes += content_of(states[end], i).size();
            words[end / word_bits] |= ValidityWord{1} << (end % word_bits);
        }
        for (std::size_t i = 0; i < lists.size(); ++i) arguments[i] = lists[i]->describe(first, end);
        if (finish_.enter(context, static_cast<const void*>(arguments.data()), &output, end) != Status::ok)
            return Status::failed;
        std::ranges::transform(have_value, words, have_value.begin(), std::bit_or());
    }
    std::ranges::copy(have_value, words.begin());
    if (output.rows() % word_bits != 0) words.back() |= all_valid << (output.rows() % word_bits);
    return Status::ok;
}

void Collector::destroy(States states) const noexcept {
    for (State* state : states) {
        if (std::exchange(state->owner, 0) == 0) continue;
        for (std::size_t i = 0; i < parameters.size(); ++i) buffer_of(state, i).release();
    }
}

}  // namespace rabbet
