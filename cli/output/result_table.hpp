#pragma once

#include <map>

#include "core/messages/requests.hpp"

namespace rota::cli {

/// Gathers a row for each task, with its parameters, its state and the fields of its result.
class ResultTable {
 public:
  enum class Format : std::uint8_t { text, csv, json };

  /// `order` is the title of the column to sort by, after a `-` for the largest first.
  ResultTable(Format format, std::optional<std::string> order)
      : format_(format), order_(std::move(order)) {}

  void add(const TaskRow& task);
  /// Prints the rows that have not been printed yet. Throws `InputError` for an unknown order.
  void finish();

  /// Says whether any task has written a result file, good or bad.
  bool has_any_file() const { return has_any_file_; }

 private:
  /// The columns stand in this order.
  enum class Part : std::uint8_t { id, parameter, state, field, problem };
  struct Column {
    Part part = Part::id;
    std::string name;
    auto operator<=>(const Column&) const = default;
  };
  struct Row {
    std::vector<std::pair<std::size_t, std::string>> cells;  ///< Each has its place in `columns_`.
    std::string json;

    std::string_view cell(std::size_t column) const;
  };

  void set(Part part, const std::string& name, std::string text);
  void set_state(const TaskRow& task);
  /// Returns a title for each column. Rota's own keep their names, and no two are alike.
  std::vector<std::string> titles() const;
  std::vector<std::size_t> shown_columns() const;
  void sort_rows(const std::string& order);
  void print_csv() const;
  void print_text() const;

  Format format_;
  std::optional<std::string> order_;
  std::vector<Column> columns_;
  std::map<Column, std::size_t> places_;
  std::vector<Row> rows_;
  bool has_any_file_ = false;
};

}  // namespace rota::cli
