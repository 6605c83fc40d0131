// This plugin goes wrong in the way that its parameter says, once a job waits.
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <rota/plugin.hpp>
#include <stdexcept>

namespace {

using namespace rota::plugin;

void crash() {
  std::ignore = std::signal(SIGSEGV, SIG_DFL);  // A sanitizer would catch it.
  std::ignore = std::raise(SIGSEGV);
}

class Faulty : public Policy {
 public:
  explicit Faulty(const Parameters& parameters) : fault_(parameters.text("fault")) {
    if (fault_ == "refuses-to-start") throw std::runtime_error("no licence");
    if (fault_ == "crashes-at-once") crash();
  }

  static Description describe() {
    return {.declares = {{.name = "fault",
                          .type = Parameter::Type::choice,
                          .default_value = "throws",
                          .choices = {"throws", "throws-a-number", "passes-null", "crashes",
                                      "is-killed", "exits", "hangs", "overcommits", "dithers",
                                      "refuses-to-start", "crashes-at-once"}}}};
  }

  void run(Pass& pass) override {
    Job* job = pass.first();
    if (job == nullptr) return;
    if (fault_ == "overcommits") {
      overcommit(pass, job);
      return;
    }
    if (fault_ == "dithers") {
      pass.request_pass(pass.now() + std::chrono::hours{1});
      return;
    }
    // What it starts before it fails must be neither lost nor repeated.
    if (const auto slot = pass.fit_now(job)) pass.start(job, *slot);
    if (fault_ == "throws") throw std::runtime_error("out of ideas");
    if (fault_ == "throws-a-number") throw 7;
    if (fault_ == "passes-null") pass.next(nullptr);
    if (fault_ == "crashes") crash();
    if (fault_ == "is-killed") std::ignore = std::raise(SIGKILL);
    if (fault_ == "exits") std::exit(0);
    while (fault_ == "hangs") pause();
  }

 private:
  /// Puts every job where the first one fits, after trying a worker that does not exist.
  static void overcommit(Pass& pass, Job* job) {
    const auto slot = pass.fit_now(job);
    for (; slot && job != nullptr; job = pass.next(job)) {
      pass.start(job, {.start = pass.now(), .workers = {Worker{0}}});
      pass.start(job, *slot);
    }
  }

  std::string fault_;
};

}  // namespace

ROTA_PLUGIN(Faulty)
