// Keeps a call's arguments alive for a result that may point into them.
#include <algorithm>
#include <cstring>
#include <memory>
#include <span>
#include <utility>

#include "clang/runtime.hpp"

namespace rabbet::thunk {

namespace {

// An object's `destructor_argument`. It owns one reference to each lender's owner.
struct Kept {
    std::vector<Lender> lenders;
    void (*destroy)(MemInfo*);
    Kept* next_to_go = nullptr;

    void add(const Lender& lender) {
        const auto is_same = [&](const Lender& other) {
            return other.owner == lender.owner && other.begin == lender.begin;
        };
        if (lender.owner != nullptr && std::ranges::none_of(lenders, is_same)) lenders.push_back(lender);
    }
};

// The end counts: an empty span or an iterator may point there.
bool holds(const Lender& lender, const void* target) {
    const auto offset =
        reinterpret_cast<std::uintptr_t>(target) - reinterpret_cast<std::uintptr_t>(lender.begin);
    return offset <= lender.size;
}

bool points_into(const MemInfo& object, const Lender& lender) {
    for (std::size_t offset = 0; offset + sizeof(void*) <= object.size; offset += sizeof(void*)) {
        const void* word = nullptr;
        std::memcpy(static_cast<void*>(&word), static_cast<const char*>(object.data) + offset, sizeof word);
        if (holds(lender, word)) return true;
    }
    return false;
}

void destroy_view(void* /*data*/, std::size_t /*size*/, void* kept) { rabbet_cpp_let_go(kept); }

// What a view keeps; null for any other owner.
const Kept* kept_by_view(const MemInfo* owner) {
    const bool is_view = owner != nullptr && owner->destructor == destroy_view;
    return is_view ? static_cast<const Kept*>(owner->destructor_argument) : nullptr;
}

}  // namespace

}  // namespace rabbet::thunk

using namespace rabbet::thunk;

// A view of a view keeps what that one keeps, so that a loop does not build an endless chain.
void rabbet_cpp_keep(MemInfo* object, bool is_view, const Lender* lenders, std::size_t count,
                     Allocator allocator) {
    Kept kept{{}, allocator.destroy};
    for (const Lender& lender : std::span(lenders, count)) {
        const Kept* inner = kept_by_view(lender.owner);
        if (points_into(*object, lender) || (is_view && inner == nullptr)) {
            kept.add(lender);
        } else if (inner != nullptr) {
            for (const Lender& root : inner->lenders) {
                if (is_view || points_into(*object, root)) kept.add(root);
            }
        }
    }
    if (kept.lenders.empty()) return;
    auto* stored = new Kept(std::move(kept));
    for (const Lender& lender : stored->lenders) retain(lender.owner);
    object->destructor_argument = stored;
    if (is_view) object->destructor = destroy_view;
}

// A queue stands in for recursion, since each node of a long list may keep the one before.
void rabbet_cpp_let_go(void* kept) noexcept {
    thread_local Kept* waiting = nullptr;
    thread_local bool is_busy = false;
    if (kept == nullptr) return;
    static_cast<Kept*>(kept)->next_to_go = std::exchange(waiting, static_cast<Kept*>(kept));
    if (std::exchange(is_busy, true)) return;
    while (waiting != nullptr) {
        const std::unique_ptr<Kept> going(std::exchange(waiting, waiting->next_to_go));
        for (const Lender& lender : going->lenders) release(lender.owner, going->destroy);
    }
    is_busy = false;
}

MemInfo* rabbet_cpp_owner_of(const void* target, const Lender* lenders, std::size_t count,
                             Allocator allocator) {
    for (const Lender& lender : std::span(lenders, count)) {
        if (holds({nullptr, lender.begin, lender.size - (lender.size != 0 ? 1 : 0)}, target)) {
            retain(lender.owner);
            return lender.owner;
        }
    }
    std::unique_ptr<MemInfo, void (*)(MemInfo*)> all(allocator.allocate(0), allocator.destroy);
    if (!all) throw std::bad_alloc();
    rabbet_cpp_keep(all.get(), true, lenders, count, allocator);
    return all.release();
}
