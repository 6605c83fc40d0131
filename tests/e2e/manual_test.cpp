// Checks that the links in the manual resolve, and that the tests which it cites exist.
#include <algorithm>
#include <cctype>
#include <iterator>
#include <regex>
#include <set>
#include <sstream>

#include "os/files.hpp"
#include "tests/support/matchers.hpp"
#include "tests/support/shell.hpp"

namespace rota::test {
namespace {

/// Returns the first group of each match of the pattern.
std::vector<std::string> captures(const std::string& text, const std::regex& pattern) {
  return {std::sregex_token_iterator{text.begin(), text.end(), pattern, 1}, {}};
}

std::vector<Path> files_below(const Path& folder, const std::string& extension) {
  std::vector<Path> files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator{folder}) {
    if (entry.path().extension() == extension) files.push_back(entry.path());
  }
  return files;
}

std::vector<Path> pages_of_the_manual() {
  auto pages = files_below(ROTA_SOURCE_DIR "/docs", ".md");
  pages.emplace_back(ROTA_SOURCE_DIR "/README.md");
  pages.emplace_back(ROTA_SOURCE_DIR "/CHANGELOG.md");
  return pages;
}

/// Returns the lines of a Markdown page that are outside its blocks of code.
std::vector<std::string> prose_lines(const Path& page) {
  static const std::regex fence{" *```.*"};
  std::vector<std::string> lines;
  std::istringstream text{os::try_read_file(page).value()};
  bool is_in_code = false;
  for (std::string line; std::getline(text, line);) {
    if (std::regex_match(line, fence)) {
      is_in_code = !is_in_code;
    } else if (!is_in_code) {
      lines.push_back(line);
    }
  }
  return lines;
}

/// Returns the anchor of each heading, as GitHub derives it.
std::set<std::string> anchors_of(const Path& page) {
  static const std::regex heading{"^#+ (.*)"};
  std::set<std::string> anchors;
  for (const auto& line : prose_lines(page)) {
    for (const auto& title : captures(line, heading)) {
      std::string anchor;
      for (const char letter : title) {
        const auto code = static_cast<unsigned char>(letter);
        if (letter == ' ') {
          anchor += '-';
        } else if (std::isalnum(code) != 0 || letter == '-' || letter == '_') {
          anchor += static_cast<char>(std::tolower(code));
        }
      }
      anchors.insert(anchor);
    }
  }
  return anchors;
}

bool link_resolves(const Path& page, const std::string& link) {
  const auto hash = link.find('#');
  const Path target = hash == 0 ? page : page.parent_path() / link.substr(0, hash);
  if (hash == std::string::npos) return std::filesystem::exists(target);
  return std::filesystem::is_regular_file(target) &&
         anchors_of(target).contains(link.substr(hash + 1));
}

/// Returns the relative links that lead nowhere. A link with a colon is a URL, and is skipped.
std::vector<std::string> broken_links(const Path& page) {
  static const std::regex relative_link{R"(\]\(([^): ]+)\))"};
  std::vector<std::string> broken;
  for (const auto& line : prose_lines(page)) {
    for (const auto& link : captures(line, relative_link)) {
      if (!link_resolves(page, link)) broken.push_back(link);
    }
  }
  return broken;
}

/// Returns each way to cite a test in the folder: `Suite`, `Suite.*`, `Suite.Name` and `Name`.
std::set<std::string> citable_tests(const Path& folder) {
  static const std::regex definition{R"(\nTEST(?:_F|_P)?\(\s*(\w+),\s*(\w+)\))"};
  std::set<std::string> citations;
  for (const auto& file : files_below(folder, ".cpp")) {
    const auto source = os::try_read_file(file).value();
    for (std::sregex_iterator test{source.begin(), source.end(), definition}, end; test != end;
         ++test) {
      citations.insert({test->str(1), test->format("$1.*"), test->format("$1.$2"), test->str(2)});
    }
  }
  static const std::regex python_definition{R"(\ndef (test_\w+)\()"};
  for (const auto& file : files_below(folder, ".py")) {
    const auto names = captures(os::try_read_file(file).value(), python_definition);
    citations.insert(names.begin(), names.end());
  }
  return citations;
}

/// A page cites tests in a table's last column, if that has the heading "Tests", and in the
/// command `./dev test -R`. The prefix of an instantiation, such as `Each/`, is left out.
std::vector<std::string> cited_tests(const Path& page) {
  static const std::regex in_cell{R"(`(?:\w+/)?([^`]+)`)"};
  static const std::regex in_command{R"(\./dev test -R ([A-Z][a-z][\w.]*))"};
  auto cited = captures(os::try_read_file(page).value(), in_command);
  bool is_in_table = false;
  for (const auto& line : prose_lines(page)) {
    is_in_table = line.ends_with("| Tests |") || (is_in_table && line.starts_with('|'));
    if (!is_in_table) continue;
    const auto last_cell = line.substr(line.rfind('|', line.size() - 2));
    std::ranges::copy(captures(last_cell, in_cell), std::back_inserter(cited));
  }
  return cited;
}

std::vector<std::string> unknown_tests(const Path& page, const std::set<std::string>& known) {
  auto cited = cited_tests(page);
  std::erase_if(cited, [&](const std::string& name) { return known.contains(name); });
  return cited;
}

TEST(Manual, EveryLinkResolves) {
  for (const auto& page : pages_of_the_manual()) EXPECT_THAT(broken_links(page), IsEmpty()) << page;
}

TEST(Manual, EveryCitedTestExists) {
  EXPECT_THAT(cited_tests(ROTA_SOURCE_DIR "/docs/guarantees.md"),
              Contains("Faults.BreakNoPromise"));
  const auto known = citable_tests(ROTA_SOURCE_DIR "/tests");
  for (const auto& page : pages_of_the_manual())
    EXPECT_THAT(unknown_tests(page, known), IsEmpty()) << page;
}

TEST(Manual, TheCheckFindsMissingFilesAndAnchors) {
  const Scratch folder;
  folder.write("other.md", "# A task's `--time`\n```sh\n# Comment\n```\n");
  folder.write("page.md",
               "# Top\n[a](#top) [b](other.md#a-tasks---time) [c](https://example.org)\n"
               "[d](gone.md) [e](#bottom) [f](other.md#comment)\n");
  EXPECT_THAT(broken_links(folder.path() / "page.md"),
              ElementsAre("gone.md", "#bottom", "other.md#comment"));
}

TEST(Manual, TheCheckFindsMissingTests) {
  const Scratch folder;
  folder.write("one.cpp", "\nTEST_P(Disk,\n       Fills) {}\n");
  folder.write("page.md",
               "Run `./dev test -R Disk` or `./dev test -R Network`.\n\n"
               "| Guarantee | Tests |\n|---|---|\n"
               "| `rota purge` works | `Fills`, `Each/Disk.*`, `Disk.Fills`, `Disk.Empties` |\n\n"
               "| Option | Default |\n|---|---|\n| `--grace` | `10s` |\n");
  EXPECT_THAT(unknown_tests(folder.path() / "page.md", citable_tests(folder.path())),
              ElementsAre("Network", "Disk.Empties"));
}

}  // namespace
}  // namespace rota::test
