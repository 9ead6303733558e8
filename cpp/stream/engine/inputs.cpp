#include "stream/engine/inputs.hpp"

#include "stream/engine/files.hpp"
#include "stream/plan/plan.hpp"
#include "stream/source/file_source.hpp"

namespace rabbet::stream {

Reading reading_of(const SourceOptions& source, const CompileOptions& options) {
    const bool wraps = source.repeat || (!source.oneshot && !options.until_eof);
    return {source.kind, wraps, options.bad_tokens, source.repeat};
}

Tables open_tables(const Plan& plan, const std::string& directory, const CompileOptions& options) {
    Tables tables;
    for (const Stream& stream : plan.streams) {
        const Declaration& declaration = stream.declaration;
        if (declaration.source.kind != SourceKind::table_file) continue;
        if (!options.read_table)
            throw CompileError(declaration.location, "this engine cannot read a TABLEFILE");
        const File file = open_input(directory, declaration);
        const Reading reading = reading_of(declaration.source, options);
        Table& table = tables[declaration.name];
        table.descriptor = std::make_shared<const Descriptor>(declaration, stream.depth);
        table.source = open_source(*table.descriptor, file.size(), reading.wraps, [&] {
            return table_source(*table.descriptor, file.path(),
                                options.read_table(file.path(), *table.descriptor), reading);
        });
    }
    return tables;
}

}  // namespace rabbet::stream
