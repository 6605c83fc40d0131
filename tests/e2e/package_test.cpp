// Tests the program as it is delivered: the Debian package, the manual page, the help, the tables
// and the shell's completion.
#include "tests/e2e/fixture.hpp"

namespace rota::test {
namespace {

TEST_F(Program, FromThePackageAnOrdinaryUserRunsTheReadmesExamples) {
  if (run("command -v dpkg-shlibdeps && command -v file").status != 0)
    GTEST_SKIP() << "needs dpkg-dev and file";
  ok("cpack --config '" ROTA_BIN_DIR
     "/../CPackConfig.cmake' -B package && dpkg-deb -x package/rota_*.deb root");
  EXPECT_THAT(ok("dpkg-deb -f package/rota_*.deb Depends"),
              AllOf(HasSubstr("libcaf-core"), HasSubstr("libzmq5"), HasSubstr("libsqlite3-0"),
                    HasSubstr("libcpp-httplib"), Not(HasSubstr("-dev"))));
  EXPECT_EQ(ok("find root ! -perm -o=r; find -L root -type l"), "");
  // The script is all the examples of that section, so that they run in one shell.
  write(
      "examples",
      "set -eo pipefail\n" +
          ok(R"(sed -n '/^## Use/,/^## Speed/{/^```sh/,/^```$/p}' root/usr/share/doc/rota/README.md | grep -v '^```')"));
  ok("mkdir home; chmod 777 home; chmod 755 . examples");
  const auto session =
      ok("((EUID != 0)) || as='setpriv --reuid=nobody --regid=nogroup --clear-groups'; top=$PWD; "
         "cd home\n"
         "$as env -i HOME=$PWD PATH=$top/root/usr/bin:/usr/bin:/bin bash $top/examples");
  EXPECT_THAT(session, AllOf(HasSubstr("1_6,5,8,completed"), HasSubstr(",40\n"),
                             HasSubstr("Mean wait"), HasSubstr("Submitted batch job 2\nhello")));
}

// One more library, with the C++ library that it would bring, makes `rota run` a tenth slower.
TEST_F(Program, TheCommandLoadsOnlyTheCLibrary) {
  if (ROTA_IS_STATIC == 0) GTEST_SKIP() << "it was built with shared libraries";
  EXPECT_EQ(ok("ldd '" ROTA_BIN_DIR "/rota' | awk '/=>/ && $1 != \"libm.so.6\" { print $1 }'"),
            "libc.so.6");
}

TEST_F(Program, TablesAlignWideCharacters) {
  ok("rota start --no-worker");
  for (const char* name : {"abcdef", "日本語", "naïve"})
    ok(std::string{"rota submit --hold --name "} + name + " -- true");
  EXPECT_THAT(ok("rota jobs"), AllOf(HasSubstr("abcdef  held"), HasSubstr("日本語  held"),
                                     HasSubstr("naïve   held")));
}

TEST_F(Program, TheManualPageHasEveryCommandAndRendersCleanly) {
  if (run("command -v man").status != 0) GTEST_SKIP() << "needs man";
  const auto page =
      run("MANWIDTH=200 man --warnings -l '" ROTA_BIN_DIR "/../share/man/man1/rota.1.gz'");
  EXPECT_EQ(page.err, "");
  EXPECT_THAT(page.out, AllOf(HasSubstr("rota provision slurm"),
                              HasSubstr("--stage-in PATH[:NAME]"), Not(HasSubstr("supervise"))));
}

TEST_F(Program, TheHelpListsOptionsInTheirGroupsAndLeavesOutHiddenOnes) {
  EXPECT_THAT(ok("rota start --help"),
              AllOf(HasSubstr("\n\nOptions:\n  -h,--help               Print this help"),
                    HasSubstr("\n\nWorker:\n  --name NAME             The worker's name"),
                    Not(HasSubstr("--child"))));
  EXPECT_THAT(ok("rota help run"),
              HasSubstr("  --size proportional|learn\n                          Guess"));
}

TEST_F(Program, BashCompletesCommandsOptionsAndValues) {
  const auto complete = [&](const std::string& words) {
    return ok(". '" ROTA_SOURCE_DIR "/deploy/packaging/rota.bash'; COMP_WORDS=(rota " + words +
              "); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _rota rota; echo \"${COMPREPLY[*]}\"");
  };
  EXPECT_EQ(complete("--dir x st"), "start status stop");
  EXPECT_EQ(complete("preset ''"), "list recommend show use");
  EXPECT_EQ(complete("preset use fc"), "fcfs fcfs-relaxed");
  EXPECT_EQ(complete("submit --cpus 2 --stage"), "--stage-in --stage-out");
  EXPECT_EQ(complete("run --size ="), "learn proportional");
  EXPECT_EQ(complete("jobs --state = c"), "cancelled completed");
  EXPECT_EQ(complete("run -- ls --"), "");
}

}  // namespace
}  // namespace rota::test
