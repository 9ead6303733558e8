#include "kernel/collector.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <new>
#include <utility>

namespace rabbet {

namespace {

// One argument's values. A state is its header, then one of these for each parameter.
struct Buffer {
    char* data;
    std::size_t size;
    std::size_t capacity;

    [[gnu::noinline]] void grow(Heap& heap, std::size_t more) {
        const std::size_t growth = capacity < 4096 ? capacity : capacity / 2;
        const std::size_t wanted = std::max({size + more, capacity + growth, std::size_t{64}});
        void* larger = data == nullptr ? heap.allocate(wanted) : Heap::reallocate(data, wanted);
        if (larger == nullptr) throw std::bad_alloc();
        data = static_cast<char*>(larger);
        capacity = wanted;
    }

    void append(Heap& heap, const void* bytes, std::size_t count) {
        if (count == 0) return;
        if (count > capacity - size) grow(heap, count);
        std::memcpy(data + size, bytes, count);
        size += count;
        // With many groups, the processor cannot follow all of their streams.
        __builtin_prefetch(data + std::min(size + 64, capacity), 1);
    }
};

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

template <class Function>
void for_each_row(std::span<const ValidityWord> active, Function function) {
    for (std::size_t word = 0; word < active.size(); ++word) {
        for (ValidityWord rows = active[word]; rows != 0; rows &= rows - 1) {
            function(static_cast<std::int64_t>(word) * word_bits + std::countr_zero(rows));
        }
    }
}

// Adds a whole column of plain values. Window frames and sorted input bring runs of rows for one state.
template <class Width>
void append_runs(States states, std::size_t parameter, const char* values, Width width, Heap& heap) {
    for (std::size_t row = 0, end = 0; row < states.size(); row = end) {
        for (end = row + 1; end < states.size() && states[end] == states[row];) ++end;
        Buffer& buffer = buffer_of(states[row], parameter);
        if (end == row + 1) {
            buffer.append(heap, values + row * width, width);  // a size that the compiler may know
        } else {
            buffer.append(heap, values + row * width, (end - row) * width);
        }
    }
}

// Makes each state's buffer a list of `lists`.
void describe(States states, std::size_t parameter, Output& lists) {
    Output& elements = lists.child(0);
    const auto content = [parameter](State* state) {
        return state->owner != 0 ? buffer_of(state, parameter) : Buffer{};
    };
    if (!is_plain(elements.type())) {
        for (std::int64_t row = 0; row < std::ssize(states); ++row) {
            const Buffer buffer = content(states[row]);
            const std::int64_t first = elements.rows();
            for (const char* packed = buffer.data; packed != buffer.data + buffer.size;) {
                unpack(packed, elements, lists.append_list(row, 1));
            }
            lists.at<ListEntry>(row) = {.offset = first, .length = elements.rows() - first};
        }
        return;
    }
    // Buffers are aligned to the widest value, so all of them are stretches of one column that starts
    // anywhere.
    alignas(16) static char origin = 0;
    const auto width = static_cast<std::int64_t>(traits(elements.type().kind).width);
    elements.data = &origin;
    elements.validity = nullptr;
    for (std::int64_t row = 0; row < std::ssize(states); ++row) {
        const Buffer buffer = content(states[row]);
        const std::intptr_t distance =
            reinterpret_cast<std::intptr_t>(buffer.data) - reinterpret_cast<std::intptr_t>(&origin);
        lists.at<ListEntry>(row) = {.offset = buffer.size == 0 ? 0 : distance / width,
                                    .length = static_cast<std::int64_t>(buffer.size) / width};
    }
}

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
            const Buffer& source = buffer_of(sources[pair], i);
            buffer_of(targets[pair], i).append(*workspace.heap, source.data, source.size);
        }
    }
    return Status::ok;
}

Status Collector::finalize(Context& context, States states, Output& output) const {
    std::vector<std::unique_ptr<OwnedColumn>> columns;
    std::vector<const Column*> arguments;
    for (const Type& type : finish_.parameters) {
        OwnedColumn& lists = *columns.emplace_back(std::make_unique<OwnedColumn>(type));
        lists.reset(std::ssize(states));
        describe(states, arguments.size(), lists);
        arguments.push_back(&lists);
    }
    return finish_.run(context, arguments.data(), output);
}

void Collector::destroy(States states) const noexcept {
    for (State* state : states) {
        if (std::exchange(state->owner, 0) == 0) continue;
        for (std::size_t i = 0; i < parameters.size(); ++i) Heap::release(buffer_of(state, i).data);
    }
}

}  // namespace rabbet
