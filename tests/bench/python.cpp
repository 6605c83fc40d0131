// This part runs python_calls.py, which measures Python's executor beside its peers.
#include "tests/bench/race.hpp"

namespace rota::test {

void measure_python() {
  const Shell shell;
  const auto python =
      os::environment_variable("ROTA_BENCH_PYTHON").value_or(ROTA_TOOLS_DIR "/venv/bin/python");
  std::string peers;
  for (const auto& [name, module] : {std::pair{"Ray", "ray"}, {"Dask", "distributed"}}) {
    const auto check = fmt::format("'{}' -c 'import {}'", python, module);
    if (can_run(name, shell.run(check).status == 0, true)) peers += fmt::format(" {}", name);
  }
  auto script = shell.start(fmt::format(
      "PYTHONPATH='" ROTA_LIB_DIR "/python' RAY_USAGE_STATS_ENABLED=0 exec '{}' '" ROTA_SOURCE_DIR
      "/tests/bench/python_calls.py'{} >figures",
      python, peers));
  if (script.wait() != 0) throw Error("python_calls.py failed: " + shell.read("background.log"));
  fmt::print("{}", shell.read("figures"));
}

}  // namespace rota::test
