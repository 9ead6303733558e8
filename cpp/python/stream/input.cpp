#include "python/stream/input.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "python/stream/grid.hpp"
#include "stream/source/column_names.hpp"
#include "stream/source/inbox.hpp"

namespace rabbet::stream::python {
namespace {

std::shared_ptr<Inbox> inbox_of(const Engine& engine, const std::string& stream) {
    if (auto found = engine.find_inbox(stream)) return found;
    return without_gil([&] { return engine.inbox(stream); });
}

// Gives `convert` the stream's inbox, and pushes the parcels that it returns.
template <class Convert>
void push_converted(const Engine& engine, const std::string& stream, Convert convert) {
    const std::shared_ptr<Inbox> inbox = inbox_of(engine, stream);
    inbox->check_open();
    try {
        auto parcels = convert(*inbox);
        inbox->push(parcels);
    } catch (const Misfit& misfit) {
        const std::string row = misfit.row ? "row " + std::to_string(*misfit.row) + ", " : "";
        throw PushError("cannot push to '" + stream + "': " + row + misfit.what());
    }
}

std::array<Parcel, 1> parcel_of(Inbox& inbox, std::span<const std::unique_ptr<Grid>> grids) {
    Parcel parcel = inbox.parcel(grids.front()->rows());
    const Filler filler(inbox.descriptor(), parcel.block(), {});
    for (const std::unique_ptr<Grid>& grid : grids) grid->fill(filler);
    filler.finish();
    return {std::move(parcel)};
}

void push_rows(const Engine& engine, const std::string& stream, nb::handle data) {
    push_converted(engine, stream, [&](Inbox& inbox) {
        const Descriptor& descriptor = inbox.descriptor();
        const std::array grids{grid_of(data, {descriptor, 0, descriptor.places().size()})};
        return parcel_of(inbox, grids);
    });
}

void push_columns(const Engine& engine, const std::string& stream, std::vector<std::string> names,
                  nb::callable column_at) {
    push_converted(engine, stream, [&](Inbox& inbox) {
        const Descriptor& descriptor = inbox.descriptor();
        std::vector<std::unique_ptr<Grid>> grids;
        const std::vector<ColumnShare> shares = ColumnNames(names).shares(descriptor);
        for (const auto& [column, element, width] : shares) {
            const std::size_t rows =
                grids.emplace_back(grid_of(column_at(column), {descriptor, element, width}))->rows();
            if (rows == grids.front()->rows()) continue;
            throw Misfit("column '" + names[column] + "' has the length " + std::to_string(rows) +
                         ", and column '" + names[shares.front().column] + "' " +
                         std::to_string(grids.front()->rows()));
        }
        return parcel_of(inbox, grids);
    });
}

std::vector<Parcel> parcels_of(ArrowInput input, Inbox& inbox) {
    const Descriptor& descriptor = inbox.descriptor();
    const ArrowTable table(input.schema(), descriptor);
    std::vector<Parcel> parcels;
    std::size_t rows = 0;
    WithoutGil released;
    while (const Imported<ArrowArray> batch = input.next()) {
        const Filler filler(descriptor, parcels.emplace_back(inbox.parcel(batch->length)).block(), {});
        try {
            table.read(*batch, filler);
        } catch (const Misfit& misfit) {
            throw Misfit(misfit.what(), rows + misfit.row.value_or(0));
        }
        filler.finish();
        rows += filler.count();
        if (parcels.size() > 1) released.with_gil(check_signals);
    }
    return parcels;
}

void push_arrow(const Engine& engine, const std::string& stream, nb::handle data) {
    push_converted(engine, stream, [&](Inbox& inbox) { return parcels_of(ArrowInput(data), inbox); });
}

nb::list shares_of(const ColumnNames& names, const Descriptor& descriptor) {
    nb::list shares;
    try {
        for (const auto& [column, element, width] : names.shares(descriptor)) {
            const Entry& field = descriptor.entries()[descriptor.places()[element].entry];
            shares.append(nb::make_tuple(column, nb::cast(field, nb::rv_policy::copy), width));
        }
    } catch (const Misfit& misfit) {
        throw std::invalid_argument(misfit.what());
    }
    return shares;
}

}  // namespace

void bind_input(nb::module_& module, nb::class_<Engine>& engine) {
    nb::class_<Masked>(module, "Masked").def(nb::init<nb::object, nb::object>());
    nb::class_<ColumnNames>(module, "ColumnNames")
        .def(nb::init<std::vector<std::string>>())
        .def("count_mentioned", &ColumnNames::count_mentioned)
        .def("shares", shares_of);
    engine.def("push_rows", push_rows, nb::arg(), nb::arg().none())
        .def("push_columns", push_columns)
        .def("push_arrow", push_arrow)
        .def("pushed_fields", [](const Engine& self,
                                 const std::string& stream) { return inbox_of(self, stream)->descriptor(); })
        .def("end", [](const Engine& self, const std::string& stream) { inbox_of(self, stream)->end(); })
        .def("pending",
             [](const Engine& self, const std::string& stream) { return inbox_of(self, stream)->pending(); });
}

TableScan read_table(const std::string& path, const Descriptor& descriptor) {
    const nb::object scan = nb::module_::import_("rabbet.stream.tables")
                                .attr("scan")(path_of(path), nb::cast(descriptor, nb::rv_policy::copy));
    const auto take = [](nb::handle capsule) {
        return std::exchange(capsule_content<ArrowArrayStream>(capsule, "arrow_array_stream"), {});
    };
    TableScan taken{.rows = {}, .quick_rows = {}, .decimal_mark = nb::cast<char>(scan.attr("decimal_mark"))};
    taken.rows = take(scan.attr("rows"));
    if (const nb::object quick = scan.attr("quick_rows"); !quick.is_none()) taken.quick_rows = take(quick);
    return taken;
}

}  // namespace rabbet::stream::python
