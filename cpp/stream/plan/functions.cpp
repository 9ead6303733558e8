#include "stream/plan/functions.hpp"

#include <algorithm>
#include <set>
#include <stdexcept>

#include "stream/plan/typing.hpp"
#include "stream/rql/lexer.hpp"
#include "stream/rql/spelling.hpp"

namespace rabbet::stream {

void Functions::add(const std::vector<Function>& functions, bool override) {
    std::set<std::string> keys;
    for (const Function& function : functions) {
        check_name(function.name, override);
        if (keys.insert(lowered(function.name)).second) continue;
        throw std::invalid_argument("two of these functions are named " + function.name +
                                    ". Give one another name");
    }
    for (const Function& function : functions) by_key_[lowered(function.name)] = function;
}

const Function* Functions::find(std::string_view name) const {
    const auto found = by_key_.find(lowered(name));
    return found == by_key_.end() ? nullptr : &found->second;
}

void Functions::check_name(const std::string& name, bool override) const {
    if (!rql::is_word(name)) {
        throw std::invalid_argument(rql::quoted(name) +
                                    " is no name in RQL, which takes a letter, and then letters, digits and "
                                    "_, all in ASCII. Pass name=");
    }
    const std::optional<Operation> own = built_in(name);
    if (rql::is_keyword(lowered(name)) || own == Operation::to_string) {
        throw std::invalid_argument(
            name + " is part of RQL's syntax, so no function can have that name. Pass name=");
    }
    if (own && !override && !find(name)) {
        throw std::invalid_argument("RQL already has a function " + name +
                                    ". Pass name=, or override=True to replace it");
    }
}

}  // namespace rabbet::stream
