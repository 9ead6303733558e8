#include "kernel/type.hpp"

namespace rabbet {

std::string Type::sql() const {
    if (kind == Kind::list) return children[0].sql() + "[]";
    std::string text(traits(kind).sql);
    if (kind != Kind::record) return text;
    for (std::size_t i = 0; i < children.size(); ++i) {
        text += (i == 0 ? "(" : ", ") + field_names[i] + " " + children[i].sql();
    }
    return text + ")";
}

}  // namespace rabbet
