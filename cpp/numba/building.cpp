// Operations that put a new text together from others.
#include "numba/operations.hpp"
#include "numba/search.hpp"

namespace rabbet::numba {

namespace {

// A sum gets room to spare, and its object records where the used part ends. Whoever holds a text that ends
// there may claim what follows, which no other text covers; so `kept += c` takes constant time. The record
// is the destructor's argument, which is null in all other objects that have no destructor.
// body/text/operators.py claims single bytes inline.
void*& used_end(MemInfo& object) { return object.destructor_argument; }

char* claim_after(const Unicode& text, Index length) {
    MemInfo* object = text.owner;
    if (object == nullptr || object->destructor != nullptr) return nullptr;
    char* end = const_cast<char*>(stored_bytes(text).data()) + stored_bytes(text).size();
    const std::atomic_ref used(used_end(*object));
    void* expected = end;
    if (used.load(std::memory_order_relaxed) != expected) return nullptr;
    const Index size = length * text.width;
    if (size > static_cast<char*>(object->data) + object->size - end) return nullptr;
    if (!is_on_heap(*object)) return used.compare_exchange_strong(expected, end + size) ? end : nullptr;
    used.store(end + size, std::memory_order_relaxed);
    return end;
}

Unicode concatenate(Allocate allocate, const Unicode& left, const Unicode& right) {
    if (right.length == 0) return share(left);
    if (left.length == 0) return share(right);
    const Form form = Form::of(left).with(right);
    const Index length = left.length + right.length;
    if (char* place = form.width == left.width ? claim_after(left, right.length) : nullptr) {
        copy_points(right, place, form.width);
        return share(left, length, form);
    }
    Draft draft(allocate, length + length / 2 + 32, form);
    draft.append(left);
    draft.append(right);
    used_end(draft.object()) = draft.extend(0);
    return draft.finish_as_is();
}

Unicode repeat(Allocate allocate, const Unicode& text, Index times) {
    times = text.length == 0 ? 0 : std::max<Index>(times, 0);
    Draft draft(allocate, checked_length(0, times, text.length), Form::of(text));
    if (text.length == 1) {
        draft.append(point_at(text, 0), times);
    } else {
        while (times-- > 0) draft.append(text);
    }
    return draft.finish();
}

Unicode join(Allocate allocate, const Unicode& separator, const Unicode* first, Index count) {
    if (count == 1) return share(*first);
    const std::span items(first, count);
    Form form = Form::of(separator);
    Index length = checked_length(0, std::max<Index>(count - 1, 0), separator.length);
    for (const Unicode& item : items) {
        form = form.with(item);
        length = checked_length(length, 1, item.length);
    }
    Draft draft(allocate, length, form);
    for (const Unicode& item : items) {
        if (&item != first) draft.append(separator);
        draft.append(item);
    }
    return count == 0 ? draft.finish() : draft.finish_as_is();
}

// text[start:stop:step], where `step` is not zero. Numba's own slice arithmetic overflows for huge steps.
Unicode stride(Allocate allocate, const Unicode& text, Index start, Index stop, Index step) {
    const Index least = step < 0 ? -1 : 0;
    const auto clamped = [&](Index at) {
        return std::clamp(at < 0 ? at + text.length : at, least, least + text.length);
    };
    start = clamped(start);
    const Index distance = clamped(stop) - start;
    const Index sign = step < 0 ? -1 : 1;
    const Index count = distance * sign > 0 ? (distance - sign) / step + 1 : 0;
    Draft draft(allocate, count, Form::of(text));
    with_code_points(text, [&]<class Unit>(std::span<const Unit> points) {
        auto* target = reinterpret_cast<Unit*>(draft.extend(count));
        for (Index i = 0; i < count; ++i) target[i] = points[start + i * step];
    });
    return draft.finish();
}

// Swaps one ASCII character or byte for another, which leaves the form as it is.
Unicode replace_unit(Allocate allocate, const Unicode& text, Point old, Point with) {
    Draft draft(allocate, text.length, Form::of(text));
    if (short_text::fits(text)) {
        short_text::replace(text, old, with, draft.extend(text.length));
        return draft.finish_as_is();
    }
    with_code_points(text, [&]<class Unit>(std::span<const Unit> points) {
        map_blocks(points, draft.extend(text.length), [&](auto block) {
            return block == static_cast<Unit>(old) ? static_cast<Unit>(with) : block;
        });
    });
    return draft.finish_as_is();
}

Unicode replace(Allocate allocate, const Unicode& text, const Unicode& old, const Unicode& with,
                Index limit) {
    const Form form = Form::of(text).with(with);
    if (old.length == 1 && with.length == 1 && old.is_ascii != 0 && with.is_ascii != 0 && limit < 0) {
        return replace_unit(allocate, text, point_at(old, 0), point_at(with, 0));
    }
    Index matches = count(text, old, 0, text.length);
    if (limit >= 0) matches = std::min(matches, limit);
    if (matches == 0) return share(text);
    Draft draft(allocate, checked_length(text.length, matches, with.length - old.length), form);
    Index copied = 0;
    for (Index from = 0; matches > 0; --matches) {
        const Index at = find(text, old, from, text.length);
        draft.append(window(text, copied, at));
        draft.append(with);
        copied = at + old.length;
        from = at + std::max<Index>(old.length, 1);
    }
    draft.append(window(text, copied, text.length));
    return draft.finish();
}

enum class Align : std::uint8_t { left, right, center, after_sign };

// Empty where `fill` is not one character.
template <Align align>
std::optional<Unicode> pad(Allocate allocate, const Unicode& text, Index length, const Unicode* fill) {
    if (fill != nullptr && fill->length != 1) return std::nullopt;
    if (length <= text.length) return share(text);
    const Point usual = align == Align::after_sign ? U'0' : U' ';
    const Point point = fill == nullptr ? usual : point_at(*fill, 0);
    const Index margin = length - text.length;
    Index before = align == Align::left ? 0 : margin;
    if (align == Align::center) before = margin / 2 + (margin & length & 1);
    const Point first = align == Align::after_sign && text.length > 0 ? point_at(text, 0) : 0;
    const Index sign = first == '+' || first == '-' ? 1 : 0;

    Draft draft(allocate, length, Form::of(text).with(fill == nullptr ? text : *fill));
    draft.append(first, sign);
    draft.append(point, before);
    draft.append(window(text, sign, text.length));
    draft.append(point, margin - before);
    return draft.finish_as_is();
}

std::optional<Unicode> zero_fill(Allocate allocate, const Unicode& text, Index length) {
    return pad<Align::after_sign>(allocate, text, length, nullptr);
}

Unicode expand_tabs(Allocate allocate, const Unicode& text, Index size) {
    const auto expand = [&](auto put) {
        Index column = 0;
        for (Index i = 0; i < text.length; ++i) {
            const Point point = point_at(text, i);
            const Index to_stop = size > 0 && point == '\t' ? size - column % size : 0;
            const Index count = point == '\t' ? to_stop : 1;
            put(point == '\t' ? ' ' : point, count);
            column = point == '\n' || point == '\r' ? 0 : column + count;
        }
    };
    Index length = 0;
    expand([&](Point, Index count) { length = checked_length(length, count, 1); });
    Draft draft(allocate, length, Form::of(text));
    expand([&](Point point, Index count) { draft.append(point, count); });
    return draft.finish_as_is();
}

}  // namespace

std::vector<Symbol> building_symbols() {
    return {
        {"rabbet_text_chr", fallible<from_point>},
        {"rabbet_text_concatenate", fallible<concatenate>},
        {"rabbet_text_repeat", fallible<repeat>},
        {"rabbet_text_join", fallible<join>},
        {"rabbet_text_stride", fallible<stride>},
        {"rabbet_text_replace", fallible<replace>},
        {"rabbet_text_ljust", fallible<pad<Align::left>>},
        {"rabbet_text_rjust", fallible<pad<Align::right>>},
        {"rabbet_text_center", fallible<pad<Align::center>>},
        {"rabbet_text_zfill", fallible<zero_fill>},
        {"rabbet_text_expandtabs", fallible<expand_tabs>},
        {"rabbet_text_encode", fallible<encode_text>},
        {"rabbet_text_decode", fallible<decode_bytes>},
    };
}

}  // namespace rabbet::numba
