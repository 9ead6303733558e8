#include "duck/steps.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <map>
#include <span>

#include "duck/layout.hpp"
#include "os/binaries.hpp"
#include "os/memory.hpp"

namespace rabbet::duck {

namespace {

using Update = void (*)(Vector* inputs, void* input_data, Index input_count, Vector* states, Index count);
using Combine = void (*)(Vector* sources, Vector* targets, void* input_data, Index count);
Update duckdb_update = nullptr;
Combine duckdb_combine = nullptr;
std::atomic<std::ptrdiff_t> update_offset{0};  // in an AggregateFunction

thread_local Step step;

// AggregateInputData: the function (from 2.0), the bind data, the arena, and the combine type.
void note_step(void* input_data, Index count, bool has_one_state, const void* caller) {
    constexpr std::uint8_t allow_destructive = 2;
    void** members = static_cast<void**>(input_data) + (is_version_1() ? 0 : 1);
    step = {.arena = members[1],
            .count = count,
            .has_one_state = has_one_state,
            .caller = caller,
            .may_consume = *reinterpret_cast<std::uint8_t*>(members + 2) == allow_destructive};
}

void observed_update(Vector* inputs, void* input_data, Index input_count, Vector* states, Index count) {
    // In 1.5 a vector starts with its kind. 2.0 flattens the states itself.
    constexpr std::uint8_t flat = 0;
    constexpr std::uint8_t constant = 2;
    const std::uint8_t kind = is_version_1() ? *reinterpret_cast<std::uint8_t*>(states) : flat;
    if (kind != flat && kind != constant) flatten(states, count);
    note_step(input_data, count, kind == constant, __builtin_return_address(0));
    duckdb_update(inputs, input_data, input_count, states, count);
}

void observed_combine(Vector* sources, Vector* targets, void* input_data, Index count) {
    note_step(input_data, count, false, __builtin_return_address(0));
    duckdb_combine(sources, targets, input_data, count);
}

// Takes the place of an ArenaAllocator's ArenaAllocatorData, which it deletes through the virtual destructor.
class Lodging {
  public:
    // ArenaAllocator: four words, then an Allocator: three functions and its private data.
    static Lodging& of(void* arena) {
        const std::atomic_ref<void*> member(static_cast<void**>(arena)[7]);
        if (!is_lodging(member.load(std::memory_order_acquire))) {
            static std::mutex moving_in;
            const std::scoped_lock lock(moving_in);
            if (!is_lodging(member)) member.store(new Lodging(member, arena), std::memory_order_release);
        }
        return *static_cast<Lodging*>(member.load());
    }

    Lodging(const Lodging&) = delete;
    Lodging& operator=(const Lodging&) = delete;
    virtual ~Lodging() {
        // The second entry of its table is the deleting destructor.
        if (original_ != nullptr) (*static_cast<void (***)(void*)>(original_))[1](original_);
    }

  private:
    Lodging() = default;
    Lodging(void* original, const void* arena) {
        const std::size_t words = std::min(os::usable_size(original) / sizeof(void*) - 1, copy_.size());
        std::copy_n(static_cast<void**>(original) + 1, words, copy_.begin());
        if (std::ranges::find(copy_, arena) == copy_.end()) refuse_layout("the arena");
        original_ = original;
    }

    static bool is_lodging(const void* data) {
        static const void* const table = [] {
            const Lodging sample;
            return *reinterpret_cast<const void* const*>(&sample);
        }();
        return *static_cast<const void* const*>(data) == table;
    }

    std::array<void*, 3> copy_{};  // the original's members, where DuckDB reads them
    void* original_ = nullptr;

  public:
    std::mutex mutex;
    std::map<const void*, std::unique_ptr<Guest>> guests;
};

// 2.0 destroys an arena early if it counts no bytes in it. The count follows the Allocator.
void occupy(void* arena) {
    static auto* const size =
        reinterpret_cast<Index (*)(void*)>(private_symbol("_ZNK6duckdb14ArenaAllocator14AllocationSizeEv"));
    if (size(arena) != 0) return;
    Index& counted = static_cast<Index*>(arena)[8];
    if (counted == 0) counted = 1;
    if (size(arena) != 1) refuse_layout("the arena");
}

std::span<const char> code_of(const char* symbol) {
    const std::span code = os::symbol_bytes(private_symbol(symbol));
    if (code.empty()) refuse_layout("the library");
    return code;
}

// Returns its offset.
template <class Function>
std::ptrdiff_t replace_callback(AggregateFunction* function, const char* symbol, Function& original,
                                Function observed) {
    if (original == nullptr) original = reinterpret_cast<Function>(private_symbol(symbol));
    const std::span words(reinterpret_cast<Function*>(function),
                          os::usable_size(function) / sizeof(Function));
    // The first match is the member. Unused bytes after the object may repeat it.
    const auto found = std::ranges::find(words, original);
    if (found == words.end()) refuse_layout("the aggregate function");
    *found = observed;
    return (found - words.begin()) * std::ptrdiff_t{sizeof(Function)};
}

}  // namespace

void observe_steps(AggregateFunction* function) {
    update_offset = replace_callback(
        function, "_ZN6duckdb19CAPIAggregateUpdateEPNS_6VectorERNS_18AggregateInputDataEmRS0_m",
        duckdb_update, observed_update);
    replace_callback(function, "_ZN6duckdb20CAPIAggregateCombineERNS_6VectorES1_RNS_18AggregateInputDataEm",
                     duckdb_combine, observed_combine);
}

bool is_observed(const AggregateFunction* function) {
    return read<Update>(function, update_offset) == observed_update;
}

void ask_state_size(AggregateFunction* function) {
    call_private<Index>("_ZN6duckdb22CAPIAggregateStateSizeERKNS_17AggregateFunctionE", function);
}

const Step& current_step() { return step; }

bool may_fail_now() {
    if (!is_version_1()) return true;
    const auto is_caller = [name = os::symbol_name(step.caller)](std::string_view part) {
        return name.find(part) != std::string_view::npos;
    };
    return std::ranges::any_of(std::array{"RowOperations", "AggregateHashTable", "UngroupedAggregate"},
                               is_caller);
}

bool is_building_prefixes() {
    static const std::span code =
        code_of("_ZN6duckdb22WindowDistinctSortTree8BuildRunEmmRNS_34WindowDistinctAggregatorLocalStateE");
    return step.caller >= code.data() && step.caller < code.data() + code.size();
}

Visit::Visit(void* arena, const void* key, const std::function<std::unique_ptr<Guest>()>& make) {
    Lodging& lodging = Lodging::of(arena);
    lock_ = std::unique_lock(lodging.mutex);
    if (!is_version_1()) occupy(arena);
    std::unique_ptr<Guest>& guest = lodging.guests[key];
    if (!guest) guest = make();
    guest_ = guest.get();
}

}  // namespace rabbet::duck
