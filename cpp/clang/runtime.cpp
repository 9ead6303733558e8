#include "clang/runtime.hpp"

#include <cxxabi.h>

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <stdexcept>
#include <unordered_map>

#include "numba/utf8.hpp"
#include "os/binaries.hpp"
#include "os/threads.hpp"

namespace rabbet::thunk {

namespace {

// A value that rabbet will not convert.
struct Refusal : std::runtime_error {
    Refusal(Status status, const char* message) : runtime_error(message), status(status) {}
    Status status;
};

struct RaisedByCallback : std::runtime_error {
    explicit RaisedByCallback(void* raised)
        : runtime_error("a function passed to C++ raised an exception"), raised(raised) {}
    void* raised;
};

// False if the bytes are not UTF-8.
bool decode(std::string_view bytes, Unicode& text, numba::Allocate allocate) {
    const auto size = static_cast<std::int64_t>(bytes.size());
    const void* data = bytes.data();
    const auto decoded = numba::decode_bytes(allocate, {data, size, 1, 0, -1, nullptr, nullptr});
    if (!decoded) return false;
    text = *decoded;
    if (text.owner != nullptr) return true;
    text.owner = allocate(bytes.size() + 1);
    if (text.owner == nullptr) throw std::bad_alloc();
    bytes.copy(static_cast<char*>(text.owner->data), bytes.size());
    text.data = text.owner->data;
    return true;
}

void set_message(Failure& failure, std::string message, numba::Allocate allocate) {
    if (decode(message, failure.message, allocate)) return;
    std::ranges::replace_if(message, [](unsigned char byte) { return byte >= 0x80; }, '?');
    decode(message, failure.message, allocate);
}

Status describe(Failure& failure, numba::Allocate allocate) {
    try {
        throw;
    } catch (const RaisedByCallback& error) {
        failure.exception = error.raised;
        return Status::raised_by_callback;
    } catch (const Refusal& error) {
        set_message(failure, error.what(), allocate);
        return error.status;
    } catch (const std::exception& error) {
        set_message(failure, error.what(), allocate);
    } catch (const std::string& text) {
        set_message(failure, text, allocate);
    } catch (const char* text) {
        set_message(failure, text == nullptr ? "a null pointer was thrown" : text, allocate);
    } catch (...) {
        const std::string type = demangled(abi::__cxa_current_exception_type()->name());
        set_message(failure, "an exception of type " + type + " was thrown", allocate);
    }
    return Status::thrown;
}

// One thread's thread_local variables. They outlast the destructors that C++ runs at the thread's end.
class ThreadVariables {
  public:
    static ThreadVariables& own() {
        static const os::ThreadSlot slot([](void* own) { delete static_cast<ThreadVariables*>(own); });
        if (slot.get() == nullptr) slot.set(new ThreadVariables);
        return *static_cast<ThreadVariables*>(slot.get());
    }

    void* find(const void* image, std::size_t size, std::size_t alignment) {
        Copy& copy = copies_[image];
        if (copy.storage.empty()) {
            std::size_t room = size + alignment;
            copy.storage.resize(room);
            copy.address = copy.storage.data();
            std::memcpy(std::align(alignment, size, copy.address, room), image, size);
        }
        return copy.address;
    }

  private:
    struct Copy {
        std::vector<std::byte> storage;
        void* address = nullptr;
    };
    std::unordered_map<const void*, Copy> copies_;
};

// A thread_local variable of libstdc++, as std::call_once has.
void* find_thread_local(const char* name) {
    static void* const library = os::open_library("libstdc++.so.6");
    return os::find_symbol(library, name);
}

}  // namespace

void retain(MemInfo* object) noexcept {
    if (object != nullptr) std::atomic_ref(object->references).fetch_add(1, std::memory_order_relaxed);
}

void release(MemInfo* object, void (*destroy)(MemInfo*)) noexcept {
    if (object != nullptr && std::atomic_ref(object->references).fetch_sub(1) == 1) destroy(object);
}

std::string demangled(const char* name) {
    const std::unique_ptr<char, void (*)(void*)> text(abi::__cxa_demangle(name, nullptr, nullptr, nullptr),
                                                      std::free);
    return text ? text.get() : name;
}

std::vector<Symbol> runtime_symbols() {
    return {
        {"rabbet_cpp_refuse", rabbet_cpp_refuse},
        {"rabbet_cpp_pass_on", rabbet_cpp_pass_on},
        {"rabbet_cpp_describe", rabbet_cpp_describe},
        {"rabbet_cpp_encode", rabbet_cpp_encode},
        {"rabbet_cpp_decode", rabbet_cpp_decode},
        {"rabbet_cpp_keep", rabbet_cpp_keep},
        {"rabbet_cpp_adopt", rabbet_cpp_adopt},
        {"rabbet_cpp_owner_of", rabbet_cpp_owner_of},
        {"rabbet_cpp_thread_local", rabbet_cpp_thread_local},
        {"rabbet_cpp_foreign_thread_local", find_thread_local},
        {"rabbet_cpp_module", runtime_symbols},  // any address within a module that stays loaded
        {"rabbet_cpp_at_exit", std::atexit},
    };
}

}  // namespace rabbet::thunk

using namespace rabbet::thunk;

void rabbet_cpp_refuse(Status status, const char* message) { throw Refusal(status, message); }

void rabbet_cpp_pass_on(void* exception) { throw RaisedByCallback(exception); }

Status rabbet_cpp_describe(Failure* failure, rabbet::numba::Allocate allocate) noexcept {
    try {
        return describe(*failure, allocate);
    } catch (const std::exception&) {
        constexpr std::string_view message = "std::bad_alloc";
        failure->message = {message.data(), message.size(), 1, 1, -1, nullptr, nullptr};
        return Status::thrown;
    }
}

void rabbet_cpp_encode(const Unicode* text, Unicode* result, rabbet::numba::Allocate allocate) {
    const auto encoded = rabbet::numba::encode_text(allocate, *text);
    if (!encoded) throw Refusal(Status::bad_value, "text with a lone surrogate has no form in UTF-8");
    *result = *encoded;
}

void rabbet_cpp_decode(const char* bytes, std::size_t size, Unicode* result,
                       rabbet::numba::Allocate allocate) {
    if (!decode({bytes, size}, *result, allocate)) {
        throw Refusal(Status::bad_value,
                      "C++ gave text that is not UTF-8. For bytes, use std::vector<std::uint8_t>");
    }
}

void* rabbet_cpp_thread_local(const void* image, std::size_t size, std::size_t alignment) noexcept {
    return ThreadVariables::own().find(image, size, alignment);
}
