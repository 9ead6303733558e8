// The sources of a plan that are not only the deployment's: tables open before it, and inboxes outlast it.
#pragma once

#include <memory>
#include <string>
#include <unordered_map>

#include "stream/engine/options.hpp"

namespace rabbet::stream {

class Inbox;
struct Plan;

struct Table {
    std::shared_ptr<const Descriptor> descriptor;
    std::unique_ptr<Source> source;
};

// Both by the stream's name.
using Tables = std::unordered_map<std::string, Table>;
using Inboxes = std::unordered_map<std::string, std::shared_ptr<Inbox>>;

Reading reading_of(const SourceOptions& source, const CompileOptions& options);

// Calls options.read_table for each TABLEFILE. `directory` is the resolved storage directory.
Tables open_tables(const Plan& plan, const std::string& directory, const CompileOptions& options);

}  // namespace rabbet::stream
