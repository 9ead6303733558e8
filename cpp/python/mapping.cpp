// The part of Caller that runs over arrays. NumPy's iterator broadcasts, casts and gathers them into
// contiguous pieces, and each piece is one kernel call.
#include <algorithm>
#include <chrono>
#include <functional>
#include <optional>

#include "kernel/aggregate.hpp"
#include "kernel/bits.hpp"
#include "kernel/scalar.hpp"
#include "python/caller.hpp"

namespace rabbet::python {

namespace {

constexpr npy_intp piece_rows = 4096;
constexpr std::chrono::milliseconds signal_check_period{50};

int numpy_type(Kind kind) {
    constexpr std::array numbers{NPY_BOOL,   NPY_INT8,   NPY_INT16,  NPY_INT32,   NPY_INT64,  NPY_UINT8,
                                 NPY_UINT16, NPY_UINT32, NPY_UINT64, NPY_FLOAT32, NPY_FLOAT64};
    return kind <= Kind::float64 ? numbers[static_cast<std::size_t>(kind)] : NPY_NOTYPE;
}

// Handing the GIL over costs more than a short, bounded piece of work.
bool is_brief(const Kernel& kernel, npy_intp rows) { return rows < 512 && !kernel.may_run_long; }

// Whether each argument is a kernel's column as it stands, and all have one shape and few rows.
bool are_columns(std::span<PyObject* const> arguments, const Kernel& kernel) {
    for (std::size_t i = 0; i < arguments.size(); ++i) {
        if (!PyArray_CheckExact(arguments[i])) return false;
        PyArrayObject* array = as_array(arguments[i]);
        if (PyArray_TYPE(array) != numpy_type(kernel.parameters[i].kind) || !PyArray_ISCARRAY_RO(array) ||
            PyArray_NDIM(array) == 0 || !PyArray_SAMESHAPE(array, as_array(arguments[0]))) {
            return false;
        }
    }
    return !arguments.empty() && PyArray_SIZE(as_array(arguments[0])) <= piece_rows;
}

// Clears the bits of the rows whose byte is set, eight rows at a time.
void apply_mask(const char* mask, std::int64_t rows, Column& column) {
    std::int64_t row = 0;
    for (; row + 8 <= rows; row += 8) {
        std::uint64_t bytes = 0;
        std::memcpy(&bytes, mask + row, sizeof bytes);
        const ValidityWord bits = ((bytes & 0x0101010101010101) * 0x0102040810204080) >> 56;
        column.validity[row / word_bits] &= ~(bits << (row % word_bits));
    }
    for (; row < rows; ++row) {
        if (mask[row] != 0) column.set_null(row);
    }
}

// Calls `function` with each NULL row.
template <class Function>
void for_each_null(const Output& column, Function function) {
    for_each_row<false>({column.validity, word_count(column.rows())}, function);
}

}  // namespace

class Caller::Mapping {
  public:
    // `work` runs the kernel on the rows that the frame holds.
    Mapping(const Caller& caller, Frame& frame, std::span<Operand> operands, NPY_ORDER order,
            std::function<Status()> work)
        : caller_(caller), frame_(frame), work_(std::move(work)) {
        streams_.reserve(operands.size());
        for (Operand& operand : operands) {
            Stream stream{&operand, frame.columns.at(operand.path.at(0)).get(),
                          &caller.codecs_[operand.path[0]], operand.path[0] == frame.arguments.size()};
            for (const std::size_t index : std::span(operand.path).subspan(1)) {
                stream.column = &stream.column->child(index);
                stream.codec = &stream.codec->child(index);
            }
            (operand.role == Role::elements ? element_streams_ : streams_).push_back(stream);
            has_objects_ |= operand.role == Role::objects;
        }
        open_iterator(order);
    }

    void run() {
        if (NpyIter_GetIterSize(iterator_.get()) == 0) return;
        NpyIter_IterNextFunc* advance = NpyIter_GetIterNext(iterator_.get(), nullptr);
        if (advance == nullptr) throw nb::python_error();
        const bool keeps_gil = is_brief(*caller_.kernel_, NpyIter_GetIterSize(iterator_.get()));
        for (bool has_more = true; has_more;) {
            Status status = Status::ok;
            if (has_objects_ || keeps_gil) {
                status = run_piece(!keeps_gil);
                has_more = advance(iterator_.get()) != 0;
            } else {
                const nb::gil_scoped_release unlocked;
                const auto deadline = std::chrono::steady_clock::now() + signal_check_period;
                do {
                    status = run_piece(false);
                    has_more = advance(iterator_.get()) != 0;
                } while (has_more && status == Status::ok && std::chrono::steady_clock::now() < deadline);
            }
            if (status != Status::ok) caller_.raise(frame_.context.error);
            if (PyErr_Occurred() != nullptr || PyErr_CheckSignals() != 0) throw nb::python_error();
        }
    }

  private:
    struct Stream {
        Operand* operand;
        Output* column;
        const Codec* codec;
        bool is_result;
    };

    void open_iterator(NPY_ORDER order) {
        std::vector<PyArrayObject*> arrays(streams_.size());
        std::vector<npy_uint32> flags(streams_.size());
        std::vector<PyArray_Descr*> dtypes(streams_.size());
        for (std::size_t i = 0; i < streams_.size(); ++i) {
            const Stream& stream = streams_[i];
            arrays[i] = as_array(stream.operand->array);
            flags[i] = NPY_ITER_CONTIG | NPY_ITER_ALIGNED | NPY_ITER_NBO |
                       (stream.is_result ? NPY_ITER_WRITEONLY | NPY_ITER_ALLOCATE : NPY_ITER_READONLY);
            const int number = numpy_type(stream.column->type().kind);
            if (stream.operand->role == Role::data && number != NPY_NOTYPE) {
                dtypes[i] = PyArray_DescrFromType(number);
                Py_DECREF(dtypes[i]);  // NumPy keeps its built-in types alive
            }
        }
        iterator_.reset(NpyIter_AdvancedNew(
            static_cast<int>(arrays.size()), arrays.data(),
            NPY_ITER_EXTERNAL_LOOP | NPY_ITER_BUFFERED | NPY_ITER_REFS_OK | NPY_ITER_ZEROSIZE_OK, order,
            NPY_SAFE_CASTING, flags.data(), dtypes.data(), -1, nullptr, nullptr, piece_rows));
        if (!iterator_) throw nb::python_error();
        PyArrayObject** allocated = NpyIter_GetOperandArray(iterator_.get());
        for (std::size_t i = 0; i < streams_.size(); ++i) {
            if (!arrays[i])
                streams_[i].operand->array = nb::borrow(reinterpret_cast<PyObject*>(allocated[i]));
        }
    }

    Status run_piece(bool release_gil) {
        const npy_intp rows = *NpyIter_GetInnerLoopSizePtr(iterator_.get());
        char** pieces = NpyIter_GetDataPtrArray(iterator_.get());
        for (const auto& column : frame_.columns) column->reset(rows);
        for (const Stream& stream : element_streams_) {
            stream.column->data = PyArray_DATA(as_array(stream.operand->array));
            stream.column->validity = nullptr;
        }
        for (std::size_t i = 0; i < streams_.size(); ++i) load(streams_[i], pieces[i], rows);

        std::optional<nb::gil_scoped_release> unlocked;
        if (release_gil) unlocked.emplace();
        const Status status = work_();
        unlocked.reset();
        for (std::size_t i = 0; status == Status::ok && i < streams_.size(); ++i) {
            if (streams_[i].is_result) store(streams_[i], pieces[i], rows);
        }
        return status;
    }

    // A column's mask comes before its objects, so that masked ones are not converted.
    static void load(const Stream& stream, char* piece, std::int64_t rows) {
        if (stream.operand->role == Role::data) stream.column->data = piece;
        if (stream.is_result) return;
        if (stream.operand->role == Role::mask) apply_mask(piece, rows, *stream.column);
        if (stream.operand->role != Role::objects) return;
        for (std::int64_t row = 0; row < rows; ++row) {
            if (!stream.column->is_valid(row)) continue;
            stream.codec->write(nb::borrow(reinterpret_cast<PyObject**>(piece)[row]), *stream.column, row);
        }
    }

    void store(const Stream& stream, char* piece, std::int64_t rows) const {
        const Output& result = *frame_.columns.back();
        if (stream.operand->role == Role::objects) {
            auto* objects = reinterpret_cast<PyObject**>(piece);
            for (std::int64_t row = 0; row < rows; ++row) {
                Py_XSETREF(objects[row], stream.codec->read(*stream.column, row).release().ptr());
            }
        } else if (stream.operand->role == Role::mask) {
            std::memset(piece, 0, rows);
            const auto mask = [piece](std::int64_t row) { piece[row] = 1; };
            for_each_null(result, mask);
            if (stream.column != &result) for_each_null(*stream.column, mask);
        } else {
            // Nothing was written to these rows, and old memory must not show under a mask.
            const std::size_t width = traits(stream.column->type().kind).width;
            const auto erase = [piece, width](std::int64_t row) {
                std::memset(piece + row * width, 0, width);
            };
            for_each_null(result, erase);
            if (stream.column != &result) for_each_null(*stream.column, erase);
        }
    }

    const Caller& caller_;
    Frame& frame_;
    std::function<Status()> work_;
    std::vector<Stream> streams_;  // in the iterator's order
    std::vector<Stream> element_streams_;
    bool has_objects_ = false;
    std::unique_ptr<NpyIter, decltype([](NpyIter* iterator) { NpyIter_Deallocate(iterator); })> iterator_;
};

void Caller::map(std::span<Operand> operands) {
    std::unique_ptr<Frame> frame = take_frame();
    Mapping(*this, *frame, operands, NPY_KEEPORDER, [&kernel = kernel_as<ScalarKernel>(), &frame = *frame] {
        return kernel.run(frame.context, frame.arguments.data(), *frame.columns.back());
    }).run();
    keep_frame(std::move(frame));
}

// Setting up NumPy's iterator would take longer than computing a few rows.
nb::object Caller::map_columns(std::span<PyObject* const> arguments) {
    PyArrayObject* first = as_array(arguments[0]);
    nb::object result = checked(
        PyArray_SimpleNew(PyArray_NDIM(first), PyArray_DIMS(first), numpy_type(kernel_->result.kind)));
    std::unique_ptr<Frame> frame = take_frame();
    for (std::size_t i = 0; i < arguments.size(); ++i) {
        frame->columns[i]->data = PyArray_DATA(as_array(arguments[i]));
        frame->columns[i]->validity = nullptr;
    }
    Output& output = *frame->columns.back();
    output.reset(PyArray_SIZE(first));
    output.data = PyArray_DATA(as_array(result));

    std::optional<nb::gil_scoped_release> unlocked;
    if (!is_brief(*kernel_, output.rows())) unlocked.emplace();
    const Status status = kernel_as<ScalarKernel>().run(frame->context, frame->arguments.data(), output);
    unlocked.reset();
    if (status != Status::ok) raise(frame->context.error);
    keep_frame(std::move(frame));
    return result;
}

nb::object Caller::reduce(std::span<Operand> operands) {
    const auto& kernel = kernel_as<AggregateKernel>();
    std::unique_ptr<Frame> frame = take_frame();
    OwnedColumn& result = *frame->columns.back();
    Heap heap(true);  // frees what the state owns
    std::vector<State> room(kernel.state_size / sizeof(State) + 1);
    const std::array states{room.data()};
    Workspace workspace{.context = frame->context, .heap = &heap, .owner = 1, .active = {}};
    Mapping(*this, *frame, operands, NPY_CORDER, [&] {
        const Status status = kernel.update(workspace, frame->arguments.data(), states, result.rows());
        if (status != Status::ok) frame->context = workspace.context;
        return status;
    }).run();

    result.reset(1);
    std::optional<nb::gil_scoped_release> unlocked(std::in_place);
    const Status status = kernel.finalize(frame->context, states, result);
    unlocked.reset();
    if (status != Status::ok) raise(frame->context.error);
    nb::object value = codecs_.back().read(result, 0);
    keep_frame(std::move(frame));
    return value;
}

nb::object Caller::try_map(std::span<PyObject* const> arguments) {
    if (numpy_type(kernel_->result.kind) == NPY_NOTYPE || kernel_->result.optional) return {};
    if (are_columns(arguments, *kernel_)) return map_columns(arguments);
    std::vector<Operand> operands;
    operands.reserve(arguments.size() + 1);
    for (PyObject* argument : arguments) {
        const int wanted = numpy_type(kernel_->parameters[operands.size()].kind);
        const bool is_number =
            PyFloat_Check(argument) || PyLong_Check(argument) || PyArray_IsScalar(argument, Number);
        if (wanted == NPY_NOTYPE || !(is_number || PyArray_CheckExact(argument))) return {};
        nb::object array = is_number ? checked(PyArray_FROM_O(argument)) : nb::borrow(argument);
        if (!PyArray_ISNUMBER(as_array(array)) ||
            PyArray_CanCastSafely(PyArray_TYPE(as_array(array)), wanted) == 0) {
            return {};
        }
        operands.push_back({{operands.size()}, Role::data, std::move(array)});
    }
    operands.push_back({{operands.size()}, Role::data, {}});
    map(operands);
    return checked(PyArray_Return(as_array(operands.back().array.release())));
}

}  // namespace rabbet::python
