#include "config/presets/presets.hpp"

#include "plugins/host/library.hpp"
#include "tests/support/matchers.hpp"
#include "tests/support/scenario.hpp"

namespace rota::test {
namespace {

/// Resolves a preset named `mine` whose table holds that text.
config::Resolved own_preset(const std::string& toml) {
  config::Catalogue catalogue;
  catalogue.read(config::Source::read(ROTA_LIB_DIR "/presets.toml"));
  catalogue.read({"mine.toml", "[presets.mine]\n" + toml});
  const auto choice = catalogue.choose("mine");
  return config::resolve(
      choice, plugin_host::PluginLibrary{choice.plugin, ROTA_LIB_DIR "/plugins"}.describe());
}

TEST(Presets, TheBuiltInPresetsHaveTheirDepths) {
  EXPECT_EQ(settings_of("easy", {}).number("queue-depth"), 1000);
  EXPECT_EQ(settings_of("htc", {}).number("queue-depth"), 32);
  EXPECT_EQ(settings_of("hybrid", {}).number("reservation-depth"), 64);
  EXPECT_EQ(settings_of("conservative", {}).number("reservation-depth"), 1000);
  EXPECT_EQ(settings_of("fcfs", {}).number("strict"), 1);
  EXPECT_EQ(settings_of("fcfs-relaxed", {}).number("strict", 1), 0);
}

TEST(Presets, QueueDepthLimitsReservationDepthAndWarnsUnlessThatWasAll) {
  const auto cut = own_preset("extends = 'hybrid'\nqueue-depth = 8");
  EXPECT_EQ(cut.settings.number("reservation-depth"), 8);
  EXPECT_THAT(cut.warnings, ElementsAre(HasSubstr("queue-depth 8 overrides reservation-depth 64")));
  const auto follows = own_preset("extends = 'conservative'\nqueue-depth = 8");
  EXPECT_EQ(follows.settings.number("reservation-depth"), 8);
  EXPECT_THAT(follows.warnings, IsEmpty());
}

TEST(Presets, AreNamedInTheOrderOfTheirFileHoweverTheirTablesAreWritten) {
  config::Catalogue catalogue;
  catalogue.read({"f", R"(
[presets]
inline = { plugin = "easy" }
dotted.plugin = "easy"
  [ presets . "quoted" ]
description = """
[presets.text]
"""
[presets.plain.parameters]
queue-depth = 5
)"});
  EXPECT_THAT(catalogue.names(), ElementsAre("inline", "dotted", "quoted", "plain"));
}

TEST(Presets, AMistakeNamesItsLineAndCause) {
  const std::map<std::string, std::string> cases{
      {"extends = 'esay'", "mine.toml:1: unknown preset 'esay': did you mean 'easy'?"},
      {"extends = 'mine'", "preset 'mine' extends itself"},
      {"queue-depth = 5", "needs `plugin` or `extends`"},
      {"plugin = 'nothing'", "cannot load the plugin nothing"},
      {"plugin = 'easy'\nqueue_depth = 5",
       "mine.toml:3: unknown parameter 'queue_depth': did you mean 'queue-depth'?"},
      {"plugin = 'easy'\nqueue-depth = 0",
       "mine.toml:3: queue-depth 0 is not a whole number from 1 up, or all"},
      {"plugin = 'fcfs'\nreservation-depth = 2",
       "mine.toml:3: plugin fcfs does not use the parameter 'reservation-depth'"},
      {"plugin = 'easy'\nplacement = 'best'", "did you mean 'best-fit'?"},
      {"plugin = 'easy'\nworker-timeout = '1ms'", "too small: the least is 100ms"},
      {"plugin = easy", "mine.toml:2: "}};
  for (const auto& one : cases)
    EXPECT_THAT(refusal([&] { own_preset(one.first); }), HasSubstr(one.second));
}

}  // namespace
}  // namespace rota::test
