#include "stream/plan/overloads.hpp"

#include <algorithm>

#include "kernel/kernel.hpp"
#include "kernel/listed.hpp"
#include "stream/plan/typing.hpp"
#include "stream/rql/spelling.hpp"

namespace rabbet::stream {
namespace {

using rql::quoted;

constexpr std::size_t impossible = 1'000'000;

std::size_t cost_of_number(ArgumentType argument, Kind kind) {
    constexpr std::size_t to_float = 10;
    constexpr std::size_t may_not_fit = 100;
    constexpr std::size_t to_truth = 1000;
    const FieldType type = argument.type;
    const bool is_whole = type <= FieldType::uint;
    if (kind == Kind::float64) return is_whole ? 2 * to_float : std::size_t{!argument.is_decimal};
    if (kind == Kind::float32 && type == FieldType::float32) return std::size_t{argument.is_decimal};
    if (kind == Kind::float32) return 2 * may_not_fit;
    if (!is_whole || kind > Kind::float64) return impossible;
    if (kind == Kind::boolean) return to_truth;
    const std::size_t width = rabbet::traits(kind).width;
    const bool is_signed = kind <= Kind::int64;
    const bool fits = is_signed == (type == FieldType::integer) ? width >= traits(type).width
                                                                : is_signed && width > traits(type).width;
    return fits ? width : may_not_fit;
}

std::size_t cost(std::span<const ArgumentType> arguments, const Kernel& kernel) {
    if (arguments.size() != kernel.parameters.size()) return impossible;
    std::size_t total = 0;
    for (std::size_t i = 0; i < arguments.size(); ++i) {
        const Kind kind = kernel.parameters[i].kind;
        if (arguments[i].type != FieldType::string) {
            total += cost_of_number(arguments[i], kind);
        } else if (kind != Kind::text) {
            total += kind == Kind::bytes ? 1 : impossible;
        }
    }
    return total;
}

std::string name_of(const Type& type) {
    const std::string name(rabbet::traits(type.kind).name);
    switch (type.kind) {
        case Kind::boolean:
            return "bool";
        case Kind::int64:
            return "int";
        case Kind::float64:
            return "float";
        case Kind::text:
            return "str";
        case Kind::list:
            return "list[" + name_of(type.children.front()) + "]";
        default:
            return type.kind < Kind::float64 ? "np." + name : name;
    }
}

std::string advice_on(const Kernel& kernel, std::span<const ArgumentType> arguments) {
    for (const Type& parameter : kernel.parameters) {
        if (parameter.kind > Kind::bytes) return "; RQL has no value of the type " + name_of(parameter);
    }
    return kernel.parameters.size() == arguments.size() ? "; convert with to_integer, to_double or to_string"
                                                        : "";
}

[[noreturn]] void refuse_arguments(const Function& function, std::span<const ArgumentType> arguments,
                                   Location where) {
    std::vector<std::string> signatures;
    std::string advice;
    for (const auto& kernel : function.overloads) {
        std::vector<std::string> names(kernel->parameters.size());
        std::ranges::transform(kernel->parameters, names.begin(), name_of);
        signatures.push_back("(" + listed(names) + ")");
        if (advice.empty()) advice = advice_on(*kernel, arguments);
    }
    std::vector<std::string> given;
    for (const ArgumentType argument : arguments) given.emplace_back(traits(argument.type).name);
    throw CompileError(where, quoted(function.name) + " takes " + listed(signatures, " or ") + ", not (" +
                                  listed(given) + ")" + advice);
}

Element result_of(const Call& call, std::size_t text_width) {
    switch (call.kernel->result.kind) {
        case Kind::uint8:
            return scalar(FieldType::byte);
        case Kind::uint32:
        case Kind::uint64:
            return scalar(FieldType::uint);
        case Kind::float32:
            return scalar(FieldType::float32);
        case Kind::float64:
            return scalar(FieldType::float64);
        case Kind::text:
            if (text_width > 0) return {FieldType::string, text_width};
            throw CompileError(call.location, quoted(call.name) +
                                                  " returns text, which needs a width: write to_string(" +
                                                  call.name + "(...) : N)");
        default:
            if (call.kernel->result.kind < Kind::float32) return scalar(FieldType::integer);
            throw CompileError(call.location, quoted(call.name) + " returns " + name_of(call.kernel->result) +
                                                  ", but a field holds a number or a str");
    }
}

}  // namespace

Call resolve(const Function& function, std::span<const ArgumentType> arguments, std::size_t text_width,
             Location where) {
    const auto best = std::ranges::min_element(function.overloads, {},
                                               [&](const auto& kernel) { return cost(arguments, *kernel); });
    if (best == function.overloads.end() || cost(arguments, **best) >= impossible)
        refuse_arguments(function, arguments, where);
    Call call{function.name, where, function.form, *best};
    call.result = result_of(call, text_width);
    return call;
}

std::size_t arity(const Call& call) { return call.kernel->parameters.size(); }

bool takes_double(const Call& call, std::size_t parameter) {
    return call.kernel->parameters[parameter].kind == Kind::float64;
}

}  // namespace rabbet::stream
