#include "duck/sql/signature.hpp"

#include <map>
#include <mutex>
#include <sstream>

namespace rabbet::sql {

namespace {

Type parse_type(std::istream& words, std::string& name) {
    int kind = 0;
    std::size_t count = 0;
    Type type;
    words >> kind >> type.optional >> name >> count;
    type.kind = static_cast<Kind>(kind);
    for (std::size_t i = 0; i < count; ++i) {
        std::string field;
        type.children.push_back(parse_type(words, field));
        if (type.kind == Kind::record) type.field_names.push_back(field == "-" ? "" : field);
    }
    return type;
}

// By the number of their signature.
std::vector<std::unique_ptr<Frame>>& frames_of_thread() {
    thread_local std::vector<std::unique_ptr<Frame>> frames;
    return frames;
}

}  // namespace

const Signature& Signature::named(const std::string& description) {
    static std::mutex mutex;
    static auto& known = *new std::map<std::string, Signature>;  // threads may outlive static objects
    const std::scoped_lock lock(mutex);
    if (const auto found = known.find(description); found != known.end()) return found->second;

    std::istringstream words(description);
    words.imbue(std::locale::classic());
    std::string name;
    Signature signature{.row = parse_type(words, name), .sql_types = {}, .number = known.size()};
    for (const Type& column : signature.row.children) {
        signature.sql_types.push_back(SqlType::of(column));
        signature.is_fixed_width &=
            column.children.empty() && column.kind != Kind::text && column.kind != Kind::bytes;
    }
    return known.emplace(description, std::move(signature)).first->second;
}

std::string Arguments::text(std::size_t index) const {
    return columns[index]->is_valid(0) ? std::string(columns[index]->at<Text>(0).view()) : "";
}

Frame::Frame(const Signature& signature) : signature_(signature), record_(signature.row) { record_.reset(1); }

Frame& Frame::blank(const Signature& signature) {
    auto& frames = frames_of_thread();
    if (signature.number >= frames.size()) frames.resize(signature.number + 1);
    std::unique_ptr<Frame>* place = &frames[signature.number];
    while (*place && (*place)->is_in_use_) place = &(*place)->inner_;
    if (!*place) *place = std::make_unique<Frame>(signature);

    Output& record = (*place)->record_;
    if (signature.is_fixed_width) {
        for (std::size_t i = 0; i < signature.sql_types.size(); ++i)
            *record.children[i]->validity = all_valid;
    } else {
        record.reset(1);
    }
    return **place;
}

void Frame::lend(Column& list, const void* data, const ValidityWord* validity, std::int64_t length) {
    list.at<ListEntry>(0) = {.offset = 0, .length = length};
    list.children[0]->data = const_cast<void*>(data);
    list.children[0]->validity = const_cast<ValidityWord*>(validity);
}

Frame::Use::~Use() {
    constexpr std::size_t largest_kept = std::size_t{64} << 10;
    frame_.is_in_use_ = false;
    if (frame_.signature_.is_fixed_width || frame_.record_.memory() <= largest_kept) return;
    std::unique_ptr<Frame>* place = &frames_of_thread()[frame_.signature_.number];
    while (place->get() != &frame_) place = &(*place)->inner_;
    place->reset();
}

}  // namespace rabbet::sql
