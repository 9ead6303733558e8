#include "math/gamma.hpp"

#include <array>
#include <cmath>
#include <limits>
#include <numbers>

namespace rabbet::math {
namespace {

// The 13-term Lanczos approximation for doubles, as a ratio of polynomials, lowest power first.
constexpr double lanczos_g = 6.024680040776729583740234375;
constexpr std::array numerator{23531376880.410759688572, 42919803642.649098768958, 35711959237.355668049440,
                               17921034426.037209699920, 6039542586.3520280050643, 1439720407.3117216736632,
                               248874557.86205415651146, 31426415.585400194380614, 2876370.6289353724412254,
                               186056.26539522349504029, 8071.6720023658162106380, 210.82427775157934587251,
                               2.5066282746310002701649};
constexpr std::array denominator{0.0,        39916800.0, 120543840.0, 150917976.0, 105258076.0,
                                 45995730.0, 13339535.0, 2637558.0,   357423.0,    32670.0,
                                 1925.0,     66.0,       1.0};

// Large arguments go by powers of 1/x, which cannot overflow and leave the ratio as it is.
double polynomial(const std::array<double, numerator.size()>& terms, double x) {
    double sum = 0;
    for (std::size_t i = 0; i < terms.size(); ++i) {
        sum = x < 5 ? sum * x + terms[terms.size() - 1 - i] : sum / x + terms[i];
    }
    return sum;
}

double series(double x) { return polynomial(numerator, x) / polynomial(denominator, x); }

// sin(pi x) for x >= 0, reduced exactly to an eighth of a turn.
double sine_pi(double x) {
    const double half_turns = std::fmod(x, 2.0);
    const auto quarter = static_cast<int>(std::round(2 * half_turns));
    const double angle = std::numbers::pi * (half_turns - quarter * 0.5);
    const double value = quarter % 2 == 0 ? std::sin(angle) : std::cos(angle);
    return quarter % 4 < 2 ? value : -value;
}

double factorial(int n) { return n < 2 ? 1 : n * factorial(n - 1); }

}  // namespace

double lanczos_gamma(double x) {
    const double size = std::fabs(x);
    if (!(size >= 1e-20 && size <= 200) || (x < 0 && x == std::floor(x))) return std::tgamma(x);
    if (x <= 23 && x == std::floor(x)) return factorial(static_cast<int>(x) - 1);

    constexpr double shift = lanczos_g - 0.5;
    const double base = size + shift;
    const double rounding = size > shift ? base - size - shift : base - shift - size;
    const double correction = rounding * lanczos_g / base;
    // A power that would overflow is applied in two halves.
    const int steps = size < 140 ? 1 : 2;
    const double power = std::pow(base, size / steps - 0.5 / steps);
    double value = x > 0 ? series(size) / std::exp(base)
                         : -std::numbers::pi / sine_pi(size) / size * std::exp(base) / series(size);
    value += (x > 0 ? correction : -correction) * value;
    for (int step = 0; step < steps; ++step) value = x > 0 ? value * power : value / power;
    return value;
}

double lanczos_log_gamma(double x) {
    const double size = std::fabs(x);
    if (!std::isfinite(x)) return size;
    if (x <= 2 && x == std::floor(x)) return x > 0 ? 0 : std::numeric_limits<double>::infinity();
    if (size < 1e-20) return -std::log(size);
    const double positive =
        std::log(series(size)) - lanczos_g + (size - 0.5) * (std::log(size + lanczos_g - 0.5) - 1);
    if (x > 0) return positive;
    constexpr double log_pi = 1.1447298858494001741434;
    return log_pi - std::log(std::fabs(sine_pi(size))) - std::log(size) - positive;
}

}  // namespace rabbet::math
