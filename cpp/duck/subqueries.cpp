#include "duck/subqueries.hpp"

#include <functional>
#include <map>
#include <vector>

namespace rabbet::duck {

namespace {

// A duckdb::unique_ptr is laid out as a plain pointer.
struct Expression;
struct Operator;

struct ColumnBinding {
    Index table;
    Index column;
    bool operator==(const ColumnBinding&) const = default;
};

// The members of a LogicalOperator, and of a LogicalAggregate.
enum class OperatorType : std::uint8_t { aggregate = 3, delim_join = 51, comparison_join = 52 };
constexpr std::ptrdiff_t type_offset = 8;
constexpr std::ptrdiff_t children_offset = 16;
constexpr std::ptrdiff_t expressions_offset = 40;
constexpr std::ptrdiff_t aggregate_index_offset = 112;

// The members of an Expression. Each subclass goes on with its binding, its function or its operands.
enum class ExpressionClass : std::uint8_t { aggregate = 25, column = 28 };
constexpr std::ptrdiff_t class_offset = 9;
constexpr std::ptrdiff_t subclass_offset = 88;

// The constructor moves from its arguments.
template <class... Arguments>
Expression* new_expression(const char* constructor, Arguments... arguments) {
    constexpr std::size_t ample_size = 256;
    void* memory = operator new(ample_size);
    call_private<void>(constructor, memory, arguments...);
    return static_cast<Expression*>(memory);
}

Expression* coalesce(Expression* column, EmptyResult result) {
    constexpr std::uint8_t operator_coalesce = 152;
    Expression* both =
        new_expression("_ZN6duckdb23BoundOperatorExpressionC1ENS_14ExpressionTypeENS_11LogicalTypeE",
                       operator_coalesce, result.type.get());
    member<std::vector<Expression*>>(both, subclass_offset) = {
        column, new_expression("_ZN6duckdb23BoundConstantExpressionC1ENS_5ValueE", result.value.get())};
    return both;
}

// Calls `change` with each place in the operator's expressions that refers to the column.
void for_each_use(Operator* user, ColumnBinding column, const std::function<void(Expression*&)>& change) {
    const std::function<void(Expression*&)> visit = [&](Expression*& expression) {
        if (read<ExpressionClass>(expression, class_offset) != ExpressionClass::column) {
            call_private<void>(
                "_ZN6duckdb18ExpressionIterator17EnumerateChildrenERNS_10ExpressionERKSt8functionIFvRNS_"
                "10unique_ptrIS1_St14default_deleteIS1_ELb1EEEEE",
                expression, &visit);
        } else if (read<ColumnBinding>(expression, subclass_offset) == column) {
            change(expression);
        }
    };
    const std::function<void(Expression**)> visit_root = [&](Expression** root) { visit(*root); };
    call_private<void>(
        "_ZN6duckdb22LogicalOperatorVisitor20EnumerateExpressionsERNS_15LogicalOperatorERKSt8functionIFvPNS_"
        "10unique_ptrINS_10ExpressionESt14default_deleteIS5_ELb1EEEEE",
        user, &visit_root);
}

// The optimizer's extension, of which a database holds one.
class Filler {
  public:
    explicit Filler(StandIn stand_in) : stand_in_(stand_in) {}

    // `path` leads from the plan's root to the operator.
    void visit(std::vector<Operator*>& path) const {
        const auto& children = member<std::vector<Operator*>>(path.back(), children_offset);
        // No other join has an aggregate on its right without a projection between them.
        if (read<OperatorType>(path.back(), type_offset) == OperatorType::comparison_join &&
            read<OperatorType>(children.at(1), type_offset) == OperatorType::aggregate) {
            fill(children[1], path);
        }
        for (Operator* child : children) {
            path.push_back(child);
            visit(path);
            path.pop_back();
        }
    }

  private:
    void fill(Operator* aggregate, const std::vector<Operator*>& users) const {
        ColumnBinding column{.table = read<Index>(aggregate, aggregate_index_offset), .column = 0};
        for (Expression* call : member<std::vector<Expression*>>(aggregate, expressions_offset)) {
            if (read<ExpressionClass>(call, class_offset) != ExpressionClass::aggregate)
                refuse_layout("the plan");
            for (Operator* user : users) {
                for_each_use(user, column, [&](Expression*& use) { fill(use, user, call); });
            }
            ++column.column;
        }
    }

    void fill(Expression*& use, Operator* user, Expression* call) const {
        EmptyResult result =
            stand_in_(reinterpret_cast<AggregateFunction*>(&member<char>(call, subclass_offset)));
        if (!result.value) return;
        if (read<OperatorType>(user, type_offset) == OperatorType::delim_join) {
            throw std::runtime_error(
                "DuckDB 1.5 cannot pass this aggregate of a correlated subquery to a further subquery. Give "
                "it a "
                "name in a subquery of its own first, or use DuckDB 2.0");
        }
        use = coalesce(use, std::move(result));
    }

    StandIn stand_in_;
};

struct OptimizerInput {
    void* context;
    void* optimizer;
    const Filler* filler;
};

struct OptimizerExtension {
    void (*after)(OptimizerInput& input, Operator*& plan);
    void (*before)(OptimizerInput& input, Operator*& plan);
    std::shared_ptr<Filler> filler;
};

}  // namespace

void fill_empty_subqueries(const Session& session, StandIn stand_in) {
    // A filler ends before its database's address can be used again.
    static std::map<const void*, std::weak_ptr<Filler>> fillers;
    std::erase_if(fillers, [](const auto& entry) { return entry.second.expired(); });
    if (fillers.contains(session.database)) return;

    const auto before = [](OptimizerInput& input, Operator*& plan) {
        std::vector path{plan};
        input.filler->visit(path);
    };
    OptimizerExtension extension{
        .after = nullptr, .before = before, .filler = std::make_shared<Filler>(stand_in)};
    fillers[session.database] = extension.filler;
    auto* configuration = call_private<void*>("_ZN6duckdb8DBConfig9GetConfigERNS_13ClientContextE",
                                              read(session.connection, 0));
    call_private<void>("_ZN6duckdb18OptimizerExtension8RegisterERNS_8DBConfigES0_", configuration,
                       &extension);
}

}  // namespace rabbet::duck
