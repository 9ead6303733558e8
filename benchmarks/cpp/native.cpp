// The loops of loops.py and suites.py, whole in C++.
#include "cases.hpp"
#include "kalman.hpp"

Gain gain(1.5);  // NOLINT(misc-use-internal-linkage): its value would be folded

namespace {

double over_grid(const double* grid, long rows, long columns, auto term) {
    double total = 0;
    for (long i = 0; i < rows; ++i) {
        for (long j = 0; j < columns; ++j) total += term(grid[i * columns + j]);
    }
    return total;
}

}  // namespace

extern "C" {

double no_arguments(const double* grid, long rows, long columns) {
    return over_grid(grid, rows, columns, [](double x) { return current_level() * x; });
}

double overloaded(const double* grid, long rows, long columns) {
    return over_grid(grid, rows, columns, [](double x) { return bent(x); });
}

double templated(const double* grid, long rows, long columns) {
    return over_grid(grid, rows, columns, [](double x) { return shifted(x); });
}

double data_member(const double* grid, long rows, long columns) {
    return over_grid(grid, rows, columns, [](double x) { return gain.factor * x; });
}

double method(const double* grid, long rows, long columns) {
    return over_grid(grid, rows, columns, [](double x) { return gain.apply(x); });
}

double kalman(const double* fixes, long count) {
    Tracker tracker;
    for (long i = 0; i < count; ++i) {
        tracker.predict(1);
        tracker.correct(fixes[2 * i], fixes[2 * i + 1]);
    }
    return tracker.speed();
}

double algebra(const double* points, long count) {
    Eigen::Matrix3d turn = Eigen::Matrix3d::Identity();
    Eigen::Vector3d total(0, 0, 0);
    turn(0, 1) = points[0];
    for (long i = 0; i < count; ++i) {
        const Eigen::Vector3d point(points[3 * i], points[3 * i + 1], points[3 * i + 2]);
        total = 0.5 * total + turn * point;
    }
    return total.norm();
}

double sorting(const double* numbers, long count) {
    std::vector<double> copy(numbers, numbers + count);
    // NOLINTNEXTLINE(modernize-use-ranges): the same call as on the other side
    std::sort(copy.begin(), copy.end(), [](double a, double b) { return std::abs(a) < std::abs(b); });
    return copy[copy.size() / 2];
}
}
