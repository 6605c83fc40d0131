#include "core/worker/thread_variables.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "core/worker/variables.hpp"

namespace rota::worker {
namespace {

struct ThreadVariable {
  std::string_view name;
  /// The library also reads these, and a default must not overrule the user's value in one of them.
  std::array<std::string_view, 2> alternatives{};
  std::int64_t most = INT64_MAX;  ///< The library rejects a higher value.

  std::string with_value(std::int64_t threads) const {
    return std::string{name} + "=" + std::to_string(std::min(threads, most));
  }
};

constexpr std::string_view openmp_threads = "OMP_NUM_THREADS";
constexpr std::array<ThreadVariable, 10> known_thread_variables{
    {{openmp_threads},
     {"OPENBLAS_NUM_THREADS", {openmp_threads, "GOTO_NUM_THREADS"}},
     {"MKL_NUM_THREADS", {openmp_threads}},
     {"BLIS_NUM_THREADS", {openmp_threads}},
     {"NUMEXPR_NUM_THREADS", {openmp_threads, "NUMEXPR_MAX_THREADS"}, 64},
     {"NUMBA_NUM_THREADS"},
     {"JULIA_NUM_THREADS"},
     {"RAYON_NUM_THREADS"},
     {"POLARS_MAX_THREADS"},
     {"GOMAXPROCS"}}};

Words thread_defaults_without(const std::vector<std::string_view>& stated, std::int64_t threads) {
  const auto is_stated = [&](std::string_view name) {
    return std::ranges::find(stated, name) != stated.end();
  };
  std::vector<std::string> variables;
  std::string names;
  for (const auto& known : known_thread_variables) {
    if (is_stated(known.name) || std::ranges::any_of(known.alternatives, is_stated)) continue;
    variables.push_back(known.with_value(threads));
    names.append(names.empty() ? "" : ",").append(known.name);
  }
  if (!is_stated("ROTA_THREADS")) variables.push_back("ROTA_THREADS=" + std::to_string(threads));
  variables.push_back("ROTA_THREAD_VARIABLES=" + names);
  return join_words(variables);
}

}  // namespace

void ThreadDefaults::append_to(std::string& environment, std::int64_t threads) const {
  // Most tasks have one CPU and set none of the variables, so their defaults are built only once.
  static const std::string usual = thread_defaults_without({}, 1);
  if (stated_.empty() && threads == 1) {
    environment += usual;
  } else {
    environment += thread_defaults_without(stated_, threads);
  }
}

bool is_default_thread_variable(std::string_view variable, std::string_view environment) {
  const auto* const known =
      std::ranges::find(known_thread_variables, variable_name(variable), &ThreadVariable::name);
  if (known == known_thread_variables.end()) return false;
  const auto names = find_variable(environment, "ROTA_THREAD_VARIABLES").value_or("");
  const auto number = find_variable(environment, "ROTA_THREADS").value_or("");
  std::int64_t threads = 0;
  std::from_chars(number.data(), number.data() + number.size(), threads);
  return names.find(known->name) != std::string_view::npos &&
         variable == known->with_value(threads);
}

}  // namespace rota::worker
