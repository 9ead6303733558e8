// Keeps a call's arguments alive for an object that may point into them.
#include <algorithm>
#include <atomic>
#include <cstring>
#include <memory>
#include <mutex>
#include <span>
#include <unordered_map>
#include <utility>

#include "clang/runtime.hpp"

namespace rabbet::thunk {

namespace {

using Lenders = std::vector<Lender>;

constexpr std::size_t most_inherited = 16;

// It stands in for an object's destructor, and owns one reference to each lender's owner.
struct Kept {
    Lenders lenders;                                   // from the call that made the object
    std::unordered_map<const void*, Lenders> adopted;  // from later calls, by the part that they changed
    void (*destroy)(MemInfo*) = nullptr;
    MemInfo::Destructor destructor = nullptr;
    void* destructor_argument = nullptr;
    Kept* next_to_go = nullptr;

    void let_go(const Lenders& going) const {
        for (const Lender& lender : going) release(lender.owner, destroy);
    }
};

std::mutex adopting;  // guards each `adopted`: threads may change different parts of one object

// A queue stands in for recursion, since each node of a long list may keep the one before.
void destroy_keeper(void* data, std::size_t size, void* argument) {
    thread_local Kept* waiting = nullptr;
    thread_local bool is_busy = false;
    auto* kept = static_cast<Kept*>(argument);
    if (kept->destructor != nullptr) kept->destructor(data, size, kept->destructor_argument);
    kept->next_to_go = std::exchange(waiting, kept);
    if (std::exchange(is_busy, true)) return;
    while (waiting != nullptr) {
        const std::unique_ptr<Kept> going(std::exchange(waiting, waiting->next_to_go));
        going->let_go(going->lenders);
        for (const auto& [part, lenders] : going->adopted) going->let_go(lenders);
    }
    is_busy = false;
}

MemInfo::Destructor destructor_of(MemInfo& owner) { return std::atomic_ref(owner.destructor).load(); }

Kept* kept_by(MemInfo& owner) {
    return destructor_of(owner) == destroy_keeper ? static_cast<Kept*>(owner.destructor_argument) : nullptr;
}

Kept& make_keeper(MemInfo& owner, Lenders lenders, Allocator allocator) {
    auto* kept =
        new Kept{std::move(lenders), {}, allocator.destroy, owner.destructor, owner.destructor_argument};
    for (const Lender& lender : kept->lenders) retain(lender.owner);
    owner.destructor_argument = kept;
    std::atomic_ref(owner.destructor).store(destroy_keeper);
    return *kept;
}

// What a new object must keep. One without a destructor is a view: it may also point into whatever a lender
// owns. It takes over a lender's own lenders, so that a loop does not build an endless chain.
class Needed {
  public:
    explicit Needed(const MemInfo& object) : object_(object) {}

    void consider(const Lender& lender) {
        if (lender.owner == nullptr) return;
        const Kept* kept = kept_by(*lender.owner);
        if (kept == nullptr) {
            consider_whole(lender);
        } else if (reaches(lender) ||
                   (is_view() && (kept->destructor != nullptr || kept->lenders.size() > most_inherited))) {
            add(lender);
        } else {
            for (const Lender& root : kept->lenders) consider_whole(root);
            const std::scoped_lock locked(adopting);
            if (const auto found = kept->adopted.find(lender.begin); found != kept->adopted.end()) {
                for (const Lender& root : found->second) consider_whole(root);
            }
        }
    }

    Lenders lenders;

  private:
    bool is_view() const { return object_.destructor == nullptr; }

    bool reaches(const Lender& lender) const {
        return points_into(object_.data, object_.size, lender) ||
               points_into(object_.data, object_.size, {nullptr, lender.owner->data, lender.owner->size});
    }

    void consider_whole(const Lender& lender) {
        if ((is_view() && destructor_of(*lender.owner) != nullptr) || reaches(lender)) add(lender);
    }

    void add(const Lender& lender) {
        const auto is_same = [&](const Lender& other) {
            return other.owner == lender.owner && other.begin == lender.begin;
        };
        if (std::ranges::none_of(lenders, is_same)) lenders.push_back(lender);
    }

    const MemInfo& object_;
};

}  // namespace

}  // namespace rabbet::thunk

using namespace rabbet::thunk;

void rabbet_cpp_keep(MemInfo* object, const Lender* lenders, std::size_t count, Allocator allocator) {
    Needed needed(*object);
    for (const Lender& lender : std::span(lenders, count)) needed.consider(lender);
    if (!needed.lenders.empty()) make_keeper(*object, std::move(needed.lenders), allocator);
}

void rabbet_cpp_adopt(const Lender* object, const Lender* lender, Allocator allocator) {
    const auto stays = [&](const Lender& old) {
        const bool is_replaced = old.begin == lender->begin && old.size <= lender->size;
        return !is_replaced && points_into(object->begin, object->size, old);
    };
    std::unique_lock locked(adopting);
    Kept* kept = kept_by(*object->owner);
    if (kept == nullptr) kept = &make_keeper(*object->owner, {}, allocator);
    Lenders& adopted = kept->adopted[object->begin];
    Lenders staying{*lender};
    Lenders going;
    for (const Lender& old : adopted) (stays(old) ? staying : going).push_back(old);
    retain(lender->owner);
    adopted = std::move(staying);
    locked.unlock();  // a destructor may take the GIL
    kept->let_go(going);
}

MemInfo* rabbet_cpp_owner_of(const void* target, const Lender* lenders, std::size_t count,
                             Allocator allocator) {
    for (const Lender& lender : std::span(lenders, count)) {
        const std::size_t last = lender.size - (lender.size != 0 ? 1 : 0);
        if (holds(lender.begin, last, reinterpret_cast<std::uintptr_t>(target))) {
            retain(lender.owner);
            return lender.owner;
        }
    }
    std::unique_ptr<MemInfo, void (*)(MemInfo*)> view(allocator.allocate(sizeof target), allocator.destroy);
    if (!view) throw std::bad_alloc();
    std::memcpy(view->data, static_cast<const void*>(&target), sizeof target);
    rabbet_cpp_keep(view.get(), lenders, count, allocator);
    return view.release();
}
