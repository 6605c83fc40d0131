// Lets `./dev dist --check` pass exceptions in both directions between `rotad` and a plugin that
// has another C++ library.
#include <rota/plugin.hpp>
#include <stdexcept>

class Throwing : public rota::plugin::Policy {
 public:
  explicit Throwing(const rota::plugin::Parameters& parameters) {
    try {
      parameters.number("undeclared");
    } catch (const std::exception& error) {
      throw std::runtime_error(std::string{"caught and thrown again: "} + error.what());
    }
  }

  static rota::plugin::Description describe() { return {}; }

  void run(rota::plugin::Pass& /*pass*/) override {}
};

ROTA_PLUGIN(Throwing)
