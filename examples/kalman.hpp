// A Kalman filter for a point that moves in a plane at a nearly constant speed.
#pragma once

#include <Eigen/Core>
#include <Eigen/LU>
#include <algorithm>
#include <array>
#include <optional>
#include <vector>

struct Tracker {
    Eigen::Vector4d state = Eigen::Vector4d::Zero();  // east, north, and the speed in both directions
    Eigen::Matrix4d covariance = 1e6 * Eigen::Matrix4d::Identity();
    double acceleration_variance = 0.01;
    double position_variance = 25;

    void predict(double seconds) {
        Eigen::Matrix4d step = Eigen::Matrix4d::Identity();
        step(0, 2) = step(1, 3) = seconds;
        Eigen::Matrix<double, 4, 2> push;
        push << seconds * seconds / 2 * Eigen::Matrix2d::Identity(), seconds * Eigen::Matrix2d::Identity();
        state = step * state;
        covariance = step * covariance * step.transpose() + acceleration_variance * push * push.transpose();
    }

    void correct(double east, double north) {
        const Eigen::Matrix2d spread =
            covariance.topLeftCorner<2, 2>() + position_variance * Eigen::Matrix2d::Identity();
        const Eigen::Matrix<double, 4, 2> gain = covariance.leftCols<2>() * spread.inverse();
        state += gain * (Eigen::Vector2d(east, north) - state.head<2>());
        covariance -= gain * covariance.topRows<2>();
    }

    double speed() const { return state.tail<2>().norm(); }
};

// The speed at a track's end, as an aggregate. A filter cannot merge two parts, so it keeps the fixes.
class FinalSpeed {
  public:
    void update(double time, double east, double north) { fixes_.push_back({time, east, north}); }

    void combine(const FinalSpeed& other) {
        fixes_.insert(fixes_.end(), other.fixes_.begin(), other.fixes_.end());
    }

    std::optional<double> finalize() {
        if (fixes_.empty()) return std::nullopt;
        std::ranges::sort(fixes_);
        Tracker tracker;
        double before = fixes_.front()[0];
        for (const auto& [time, east, north] : fixes_) {
            tracker.predict(time - before);
            tracker.correct(east, north);
            before = time;
        }
        return tracker.speed();
    }

  private:
    std::vector<std::array<double, 3>> fixes_;
};
