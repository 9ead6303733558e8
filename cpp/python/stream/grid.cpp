#include "python/stream/grid.hpp"

#include <algorithm>
#include <bit>
#include <optional>

namespace rabbet::stream::python {
namespace {

// Less than this is copied sooner than another thread could take the GIL and give it back.
constexpr std::size_t least_values_without_gil = std::size_t{64} << 10;

// Keeps an array's memory in place.
class View {
  public:
    explicit View(nb::handle array) {
        if (PyObject_GetBuffer(array.ptr(), &buffer_, PyBUF_RECORDS_RO) != 0) throw nb::python_error();
    }
    View(const View&) = delete;
    View& operator=(const View&) = delete;
    ~View() { PyBuffer_Release(&buffer_); }

    std::span<const Py_ssize_t> shape() const {
        return {buffer_.shape, static_cast<std::size_t>(buffer_.ndim)};
    }

    // Of an array whose rows have `width` values.
    Numbers column(std::size_t index, std::size_t width) const {
        const std::string_view format = buffer_.format;
        const bool is_foreign = format.starts_with(std::endian::native == std::endian::little ? '>' : '<');
        Numbers numbers{kind(format.back()), static_cast<std::size_t>(buffer_.itemsize),
                        static_cast<const std::byte*>(buffer_.buf), buffer_.itemsize, is_foreign};
        if (buffer_.ndim == 0) return numbers;
        numbers.data += static_cast<std::ptrdiff_t>(index) * buffer_.strides[buffer_.ndim - 1];
        if (buffer_.ndim == 2 || width == 1) numbers.stride = buffer_.strides[0];
        return numbers;
    }

    bool holds_numbers() const {
        std::string_view format = buffer_.format;
        format.remove_prefix(std::min(format.find_first_not_of("@=<>"), format.size()));
        return format.size() == 1 && format.find_first_of("?bBhHiIlLqQefd") == 0;
    }

  private:
    static Numbers::Kind kind(char code) {
        if (code == 'e' || code == 'f' || code == 'd') return Numbers::Kind::real;
        return code >= 'a' ? Numbers::Kind::signed_whole : Numbers::Kind::unsigned_whole;
    }

    Py_buffer buffer_{};
};

[[noreturn]] void refuse_shape(std::span<const Py_ssize_t> shape, Target target) {
    std::string text;
    for (const Py_ssize_t extent : shape) text += (text.empty() ? "" : ", ") + std::to_string(extent);
    const std::string width = std::to_string(target.width);
    throw Misfit(columns_named(target) + ": the shape must be (rows, " + width + ") or (" +
                 (target.width == 1 ? "rows" : width) + ",), not (" + text +
                 (shape.size() == 1 ? ",)" : ")"));
}

class ArrayGrid final : public Grid {
  public:
    ArrayGrid(nb::handle values, nb::handle mask, Target target) : values_(values), target_(target) {
        const std::span shape = values_.shape();
        if (!values_.holds_numbers())
            throw Misfit(columns_named(target) + ": the array does not hold numbers");
        const bool ends_in_row = std::cmp_equal(shape.empty() ? 1 : shape.back(), target.width);
        const bool is_column = shape.size() == 1 && (target.width == 1 || shape[0] == 0);
        if (shape.size() > 2 || !(ends_in_row || is_column)) refuse_shape(shape, target);
        rows_ = shape.size() == 2 || is_column ? shape[0] : 1;
        if (mask.is_valid() && !std::ranges::equal(mask_.emplace(mask).shape(), shape))
            throw Misfit(columns_named(target) + ": the mask has another shape than the array");
    }

    std::size_t rows() const override { return rows_; }

    void fill(const Filler& filler) override {
        std::optional<WithoutGil> released;
        if (rows_ * target_.width >= least_values_without_gil) released.emplace();
        const std::size_t step = target_.width == 1 ? rows_ : cached_rows(target_.width);
        for (std::size_t first = 0; first < rows_; first += step) {
            const Filler part = filler.part(first, std::min(step, rows_ - first));
            for (std::size_t index = 0; index < target_.width; ++index) {
                const std::size_t element = target_.element + index;
                if (mask_)
                    copy_mask(mask_->column(index, target_.width).from(first), part.count(),
                              part.nulls(element));
                part.put_numbers(element, values_.column(index, target_.width).from(first));
            }
        }
    }

  private:
    static void copy_mask(Numbers mask, std::size_t count, std::uint8_t* nulls) {
        for (std::size_t row = 0; row < count; ++row)
            nulls[row] = *mask.from(row).data != std::byte{} ? 1 : 0;
    }

    View values_;
    std::optional<View> mask_;
    Target target_;
    std::size_t rows_ = 0;
};

class ArrowGrid final : public Grid {
  public:
    ArrowGrid(nb::handle data, Target target)
        : input_(data), column_(input_.schema(), target.descriptor, target.element, target.width) {
        const WithoutGil released;
        while (Imported<ArrowArray> chunk = input_.next()) {
            rows_ += chunk->length;
            chunks_.push_back(std::move(chunk));
        }
    }

    std::size_t rows() const override { return rows_; }

    void fill(const Filler& filler) override {
        const WithoutGil released;
        std::size_t first = 0;
        for (const Imported<ArrowArray>& chunk : chunks_) {
            column_.read(*chunk, 0, filler.part(first, chunk->length));
            first += chunk->length;
        }
    }

  private:
    ArrowInput input_;
    ArrowColumn column_;
    std::vector<Imported<ArrowArray>> chunks_;
    std::size_t rows_ = 0;
};

// Others have a buffer too, such as bytes and NumPy's scalars.
bool is_array(nb::handle data) { return std::string_view(Py_TYPE(data.ptr())->tp_name) == "numpy.ndarray"; }

}  // namespace

std::unique_ptr<Grid> grid_of(nb::handle data, Target target) {
    if (is_array(data)) return std::make_unique<ArrayGrid>(data, nb::handle(), target);
    if (PyFloat_Check(data.ptr()) || PyLong_Check(data.ptr()) || PyTuple_Check(data.ptr()) ||
        PyList_Check(data.ptr()))
        return object_grid(data, target);
    if (nb::isinstance<Masked>(data)) {
        const auto& masked = nb::cast<const Masked&>(data);
        return std::make_unique<ArrayGrid>(masked.values, masked.mask, target);
    }
    if (ArrowInput::accepts(data)) return std::make_unique<ArrowGrid>(data, target);
    return object_grid(data, target);
}

std::string columns_named(Target target) {
    constexpr std::size_t most_listed = 12;
    const std::vector<Entry>& fields = target.descriptor.entries();
    const std::size_t first = target.descriptor.places()[target.element].entry;
    const std::size_t last = target.descriptor.places()[target.element + target.width - 1].entry;
    if (first == last) return column_named(fields[first]);
    std::string text;
    for (std::size_t index = first; index <= std::min(last, first + most_listed - 1); ++index)
        text += (text.empty() ? "columns '" : ", '") + fields[index].name + "'";
    return last - first < most_listed ? text : text + ", ...";
}

bool ArrowInput::accepts(nb::handle data) {
    return nb::hasattr(data, "__arrow_c_stream__") || nb::hasattr(data, "__arrow_c_array__");
}

ArrowInput::ArrowInput(nb::handle data) {
    if (nb::hasattr(data, "__arrow_c_stream__")) {
        stream_ = Imported(
            capsule_content<ArrowArrayStream>(data.attr("__arrow_c_stream__")(), "arrow_array_stream"));
        schema_ = without_gil([this] { return schema_of(stream_); });
        return;
    }
    const nb::object capsules = data.attr("__arrow_c_array__")();
    schema_ = Imported(capsule_content<ArrowSchema>(capsules[0], "arrow_schema"));
    single_ = Imported(capsule_content<ArrowArray>(capsules[1], "arrow_array"));
}

// Ending a query may wait for its threads, too.
ArrowInput::~ArrowInput() {
    if (stream_) without_gil([this] { stream_ = {}; });
}

Imported<ArrowArray> ArrowInput::next() { return stream_ ? next_batch(stream_) : std::move(single_); }

}  // namespace rabbet::stream::python
