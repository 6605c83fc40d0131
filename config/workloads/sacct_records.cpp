#include "config/workloads/sacct_records.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "config/strings.hpp"
#include "core/model/text.hpp"

namespace rota::config {
namespace {

bool consists_of(std::string_view text, std::string_view letters) {
  return text.find_first_not_of(letters) == std::string_view::npos;
}

bool begins_with_digit(std::string_view text) {
  return !text.empty() && text[0] >= '0' && text[0] <= '9';
}

/// Says whether the text looks like `2024-03-01T08:00:00`, which may have a space for the `T`.
bool is_date_and_time(std::string_view text) {
  constexpr std::string_view example = "2024-03-01T08:00:00";
  return text.size() == example.size() && text[4] == '-' && consists_of(text, "0123456789-:T ");
}

}  // namespace

SacctRecords::Column SacctRecords::column_named(std::string_view name) {
  static const auto known = [] {
    std::map<std::string_view, Column> columns{{"", {Form::none}}};
    const auto add = [&](Column column, std::string_view names) {
      for (const auto one : split(names, ' ')) columns[one] = column;
    };
    add({.form = Form::id, .is_used = true}, "jobid jobidraw");
    add({.form = Form::time, .is_used = true}, "submit start end");
    add({.form = Form::length, .is_used = true}, "elapsed timelimit");
    add({.form = Form::amount, .is_used = true},
        "elapsedraw timelimitraw alloccpus ncpus reqcpus allocnodes nnodes reqnodes reqmem");
    add({.form = Form::resources, .is_used = true}, "alloctres reqtres");
    add({.form = Form::state, .is_used = true}, "state");
    add({.form = Form::word, .is_used = true}, "nodelist");
    add({Form::time}, "eligible");
    add({Form::length},
        "cputime totalcpu usercpu systemcpu suspended reserved resvcpu planned plannedcpu avecpu "
        "mincpu exitcode derivedexitcode");
    add({Form::amount},
        "priority uid gid associd dbindex ntasks cputimeraw resvcpuraw plannedcpuraw qosraw "
        "wckeyid reservationid consumedenergy consumedenergyraw restarts");
    add({Form::word}, "user group partition qos cluster layout flags reason blockid failednode");
    return columns;
  }();
  if (const auto found = known.find(name); found != known.end()) return found->second;
  // These prefixes mark the measurements of steps. Any other column may hold whatever a user has
  // written.
  for (const std::string_view prefix : {"ave", "max", "min", "tresusage", "reqcpufreq"}) {
    if (name.starts_with(prefix)) return {Form::word};
  }
  return {};
}

bool SacctRecords::has_form(std::string_view cell, Form form) {
  cell = trimmed(cell);
  if (form == Form::id)
    return begins_with_digit(cell) &&
           consists_of(cell.substr(0, cell.find('.')), "0123456789_+[]-,%:") &&
           cell.find('\n') == std::string_view::npos;
  if (cell.empty() || form == Form::free) return true;
  if (form == Form::none || cell.find('\n') != std::string_view::npos) return false;
  if (form == Form::word || cell == "Unknown" || cell == "None" || cell == "INVALID" ||
      cell == "UNLIMITED" || cell == "Partition_Limit")
    return true;
  switch (form) {
    case Form::time: return is_date_and_time(cell) || consists_of(cell, "0123456789");
    case Form::length:
      return consists_of(cell, "0123456789-:.") && cell.find(':') != std::string_view::npos;
    case Form::amount: return begins_with_digit(cell) && consists_of(cell, "0123456789.KMGTPcn?");
    case Form::resources: return cell.find('=') != std::string_view::npos;
    default: return consists_of(cell.substr(0, cell.find(' ')), "ABCDEFGHIJKLMNOPQRSTUVWXYZ_+");
  }
}

bool SacctRecords::is_rule(std::string_view line) {
  return trimmed(line).starts_with("--") && consists_of(line, "- \r");
}

SacctRecords::SacctRecords(const Source& source) : source_(source) {
  for (std::size_t number = 0; const auto text : split(source.bytes(), source.line_ending())) {
    ++number;
    if (header_.number > 0) {
      if (!trimmed(text).empty()) lines_.push_back({number, text});
    } else if (!trimmed(text).empty() && !trimmed(text).starts_with('#')) {
      header_ = {number, text};
    }
  }
  auto names = split(header_.text, '|');
  if (!lines_.empty() && is_rule(lines_[0].text)) {
    names.clear();
    for (std::size_t start = 0; const auto dashes : split(trimmed(lines_[0].text), ' ')) {
      widths_.push_back(dashes.size());
      names.push_back(header_.text.substr(std::min(start, header_.text.size()), dashes.size()));
      start += dashes.size() + 1;
    }
  }
  for (const auto name : names) {
    names_.push_back(lower_case(trimmed(name)));
    columns_.push_back(column_named(names_.back()));
    has_free_text_ = has_free_text_ || columns_.back().form == Form::free;
  }
}

std::optional<SacctRecords::Reading> SacctRecords::read(std::string_view text) const {
  constexpr std::size_t most_extra_cells = 10'000;
  const auto cells = split(text, '|');
  const auto count = columns_.size();
  if (cells.size() < count || cells.size() > count + most_extra_cells) return std::nullopt;
  const auto fits = [&](std::size_t column, std::size_t shift) {
    return has_form(cells[column + shift], columns_[column].form);
  };
  // A column's shift is the number of extra `|` in the free text before it. `can_finish` says, for
  // each column and shift, whether the rest of the record can be read from there.
  const auto shifts = cells.size() - count + 1;
  std::vector<bool> can_finish((count + 1) * shifts);
  can_finish.back() = true;
  for (auto column = count; column-- > 0;) {
    const bool is_free = columns_[column].form == Form::free;
    bool by_a_larger_shift = false;
    for (auto shift = shifts; shift-- > 0;) {
      const bool rest_can = can_finish[(column + 1) * shifts + shift];
      by_a_larger_shift = by_a_larger_shift || rest_can;
      can_finish[column * shifts + shift] =
          is_free ? by_a_larger_shift : rest_can && fits(column, shift);
    }
  }
  if (!can_finish[0]) return std::nullopt;

  Reading reading;
  // These are the shifts that the present column may have, in ascending order.
  std::vector<std::size_t> possible{0};
  for (std::size_t column = 0; column < count; ++column) {
    // An extra `|` is far likelier to be in the text before an account than in the account.
    const auto cell =
        cells[column + (names_[column] == "account" ? possible.back() : possible.front())];
    reading.cells.push_back(cell);
    const auto differs = [&](std::size_t shift) { return cells[column + shift] != cell; };
    if (columns_[column].is_used && std::ranges::any_of(possible, differs))
      reading.is_ambiguous = true;
    if (columns_[column].form != Form::free) continue;
    const auto least_shift = possible.front();
    possible.clear();
    for (auto shift = least_shift; shift < shifts; ++shift) {
      if (can_finish[(column + 1) * shifts + shift]) possible.push_back(shift);
    }
  }
  return reading;
}

bool SacctRecords::begins_a_record(std::string_view line) const {
  const auto cells = split(line, '|');
  if (cells.size() < 2) return false;
  if (columns_[0].form == Form::id && has_form(cells[0], Form::id)) return true;
  return std::ranges::any_of(cells, [](auto cell) { return is_date_and_time(trimmed(cell)); });
}

std::string_view SacctRecords::text_of_lines(std::size_t first, std::size_t last) const {
  return {lines_[first].text.begin(), lines_[last].text.end()};
}

std::optional<SacctRecords::Record> SacctRecords::next() {
  // Several exports may have been joined, so headers are skipped, as are a spreadsheet's empty
  // rows.
  while (next_ < lines_.size() &&
         (trimmed(lines_[next_].text) == trimmed(header_.text) || is_rule(lines_[next_].text) ||
          consists_of(lines_[next_].text, "| \r")))
    ++next_;
  if (next_ == lines_.size()) return std::nullopt;
  return widths_.empty() ? next_separated() : cut_by_width(lines_[next_++]);
}

SacctRecords::Record SacctRecords::next_separated() {
  constexpr std::size_t most_lines = 500;
  const auto first = next_++;
  const auto& line = lines_[first];
  const auto is_whole = [&](std::size_t nth) {
    return trimmed(lines_[nth].text) == trimmed(header_.text) || read(lines_[nth].text);
  };
  auto reading = has_free_text_ ? read(line.text) : std::nullopt;
  // A line of free text belongs to the record below it if the first column is free text, and
  // otherwise to the record above.
  const bool takes_later_text = columns_[0].form != Form::free;
  const auto past = has_free_text_ ? std::min(first + most_lines, lines_.size()) : first;
  for (auto last = first + 1; last < past; ++last) {
    if (reading && (!takes_later_text || begins_a_record(lines_[last].text))) break;
    // A line that is a whole record by itself is never taken for the end of another.
    if (is_whole(last) && (takes_later_text || begins_a_record(line.text))) break;
    // A spreadsheet's empty row or total does not end a record either, unless the last column can
    // take all of it.
    const bool is_wide = std::ranges::count(lines_[last].text, '|') + 1 >= std::ssize(columns_);
    auto longer = read(text_of_lines(first, last));
    const bool leaves_the_values =
        longer && !longer->is_ambiguous && columns_.back().form == Form::free;
    if (is_wide && reading && !leaves_the_values) break;
    if (longer) {
      reading = std::move(longer);
      next_ = last + 1;
    } else if (is_wide && begins_a_record(lines_[last].text)) {
      break;
    }
  }
  Record record{.line = line.number, .text = trimmed(text_of_lines(first, next_ - 1))};
  if (reading) {
    if (!reading->is_ambiguous) record.cells = std::move(reading->cells);
    return record;
  }
  // Some cell has the wrong form. The caller names that cell if a replay needs it.
  auto cells = split(line.text, '|');
  if (cells.size() == columns_.size()) {
    record.cells = std::move(cells);
  } else if (!has_free_text_) {
    source_.fail(line.number, fmt::format("{}, but the header has {}",
                                          counted(std::ssize(cells), "field"), columns_.size()));
  }
  return record;
}

SacctRecords::Record SacctRecords::cut_by_width(const Line& line) {
  Record record{.line = line.number, .text = trimmed(line.text)};
  std::vector<std::string_view> cells;
  auto rest = line.text;
  for (std::size_t nth = 0; nth < widths_.size(); ++nth) {
    const auto width = std::min(widths_[nth], rest.size());
    if (!trimmed(rest.substr(width, 1)).empty()) return record;
    auto cell = trimmed(rest.substr(0, width));
    rest.remove_prefix(std::min(width + 1, rest.size()));
    const auto [form, is_used] = columns_[nth];
    if (form == Form::id && !begins_with_digit(cell)) return record;
    // A `+` stands for the text that did not fit. A step's id may have lost its dot that way.
    if (cell.ends_with('+') && form == Form::resources) {
      has_cut_resources_ = true;
      cell = {};
    } else if (cell.ends_with('+') && is_used && form != Form::state && form != Form::word &&
               (form != Form::id || cell.find('.') == std::string_view::npos)) {
      return record;
    }
    cells.push_back(cell);
  }
  record.cells = std::move(cells);
  return record;
}

}  // namespace rota::config
