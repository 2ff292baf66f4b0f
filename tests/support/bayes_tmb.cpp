// The model of bayesiantrend with NOISE=none and PRIORS=inla, for R's TMB: the peer in the benchmark.
#include <TMB.hpp>

template <class Type>
Type objective_function<Type>::operator()() {
  DATA_MATRIX(counts);  // areas x periods
  DATA_MATRIX(log_expected);
  DATA_VECTOR(time);
  DATA_VECTOR(trait);
  DATA_SPARSE_MATRIX(structure);  // the graph's Laplacian, with a ridge in place of the constraint
  DATA_VECTOR(rates);             // of the Gamma(1, rate) priors
  PARAMETER_VECTOR(log_precisions);
  PARAMETER_VECTOR(fixed);  // intercept, trend, trait
  PARAMETER_VECTOR(s);
  PARAMETER_VECTOR(u);
  PARAMETER_VECTOR(delta);

  vector<Type> smoothed = structure * s, squares(3);
  squares << (s * smoothed).sum(), (u * u).sum(), (delta * delta).sum();
  Type total = -5e-7 * (fixed * fixed).sum();
  for (int k = 0; k < 3; k++)
    total += (0.5 * s.size() + 1) * log_precisions(k) - exp(log_precisions(k)) * (0.5 * squares(k) + rates(k));
  for (int area = 0; area < counts.rows(); area++) {
    Type level = fixed(0) + fixed(2) * trait(area) + s(area) + u(area), slope = fixed(1) + delta(area);
    for (int period = 0; period < counts.cols(); period++) {
      Type log_mean = log_expected(area, period) + level + slope * time(period);
      total += counts(area, period) * log_mean - exp(log_mean);
    }
  }
  return -total;
}
