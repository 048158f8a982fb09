#include "analyzer/metrics/quantile.h"

#include <math.h>
#include <stdbool.h>

/* For whole degrees of freedom, the chance of lying within +-t is a finite sum of powers of the
 * cosine of atan(t / sqrt(freedom)). */
static double upper_tail(double value, uint32_t freedom)
{
    if (!freedom)
        return erfc(value / M_SQRT2) / 2;
    const double angle = atan(value / sqrt(freedom)), cosine = cos(angle);
    const bool is_odd = freedom % 2;
    double sum = 0, term = is_odd ? cosine : 1;
    for (uint32_t power = is_odd; power + 2 <= freedom; power += 2) {
        sum += term;
        term *= cosine * cosine * (power + 1) / (power + 2);
    }
    return (1 - (is_odd ? (angle + sin(angle) * sum) / M_PI_2 : sin(angle) * sum)) / 2;
}

double exceeded_with_chance(double chance, uint32_t freedom)
{
    double low = 0, high = 1e9;
    while (high - low > 1e-4 * high) {
        const double middle = (low + high) / 2;
        *(upper_tail(middle, freedom) > chance ? &low : &high) = middle;
    }
    return high;
}
