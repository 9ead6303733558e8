#include "stream/storage/arrow_nodes.hpp"

#include "stream/storage/rows.hpp"

namespace rabbet::stream {
namespace {

template <class Structure>
struct Node {
    std::vector<Exported<Structure>> children;
    std::vector<Structure*> child_addresses;
};

struct TypeNode : Node<ArrowSchema> {
    std::string format;
    std::string name;
};

struct ValuesNode : Node<ArrowArray> {
    std::vector<os::Pages> memory;
    std::vector<const void*> buffers{nullptr};
};

template <class Structure, class Content>
Exported<Structure> exported(std::unique_ptr<Content> node, std::vector<Exported<Structure>> children) {
    node->children = std::move(children);
    for (Structure& child : node->children) node->child_addresses.push_back(&child);
    Exported<Structure> result;
    result.n_children = std::ssize(node->children);
    result.children = node->child_addresses.data();
    result.private_data = node.release();
    result.release = [](Structure* self) {
        delete static_cast<Content*>(self->private_data);
        self->release = nullptr;
    };
    return result;
}

}  // namespace

ArrowType arrow_type(std::string format, std::string name, std::vector<ArrowType> children) {
    ArrowType type = exported(std::make_unique<TypeNode>(), std::move(children));
    auto& node = *static_cast<TypeNode*>(type.private_data);
    node.format = std::move(format);
    node.name = std::move(name);
    type.format = node.format.c_str();
    type.name = node.name.c_str();
    type.flags = ARROW_FLAG_NULLABLE;
    return type;
}

ArrowValues arrow_values(std::size_t length, std::vector<os::Pages> buffers,
                         std::vector<ArrowValues> children) {
    ArrowValues values = exported(std::make_unique<ValuesNode>(), std::move(children));
    auto& node = *static_cast<ValuesNode*>(values.private_data);
    node.memory = std::move(buffers);
    for (const os::Pages& buffer : node.memory) node.buffers.push_back(buffer.data());
    values.length = static_cast<std::int64_t>(length);
    values.n_buffers = std::ssize(node.buffers);
    values.buffers = node.buffers.data();
    return values;
}

void set_nulls(ArrowValues& values, const std::vector<std::uint8_t>& nulls) {
    // The top byte of a word's product with these holds the sum of its bytes, and one bit for each.
    constexpr std::uint64_t summing = 0x0101010101010101;
    constexpr std::uint64_t packing = 0x0102040810204080;
    auto& node = *static_cast<ValuesNode*>(values.private_data);
    std::byte* bitmap = node.memory.emplace_back(nulls.size() / 8).data();
    const std::span flags = std::as_bytes(std::span(nulls));
    std::uint64_t count = 0;
    for (std::size_t i = 0; i < flags.size() / 8; ++i) {
        const auto word = load<std::uint64_t>(&flags[8 * i]);
        count += (word * summing) >> 56;
        bitmap[i] = ~static_cast<std::byte>((word * packing) >> 56);
    }
    values.null_count = static_cast<std::int64_t>(count);
    node.buffers[0] = bitmap;
}

}  // namespace rabbet::stream
