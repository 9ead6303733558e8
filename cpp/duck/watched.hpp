// The call of a kernel on behalf of a query.
#pragma once

#include "duck/catalog.hpp"
#include "kernel/interrupts.hpp"

namespace rabbet::duck {

// Throws the query's failure if Ctrl-C has come, or if `work` fails and leaves an error in `context`. `watch`
// is null unless the main thread waits for the query.
template <class Work>
void watched(const Overload& overload, InterruptWatch* watch, const Context& context, Work work) {
    // After Ctrl-C, DuckDB lets its workers finish their share of the query, however long that takes.
    if (watch != nullptr && watch->must_stop()) throw overload.failure(Error::interrupted());
    const Status status = work();
    if (watch != nullptr) watch->note_progress();
    if (status != Status::ok) throw overload.failure(context.error);
}

}  // namespace rabbet::duck
