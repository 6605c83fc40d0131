#pragma once

#include "actors/journal/database.hpp"
#include "core/messages/message.hpp"

namespace rota::actors {

/// In a child, keeps the news of its portions in the table `outbox`, and hands that news to the
/// parent a page at a time. A row is deleted only once the parent has asked for later ones.
class ParentFeed {
 public:
  explicit ParentFeed(Database& database) : database_(database) {}

  /// Stores the news, and deletes what the parent has collected. It needs an open transaction.
  void add(const PortionNews& news);
  void on_collect(const Caller& caller, const Collect& request);
  void on_parent_gone() { question_.reset(); }
  /// Answers the parent, unless it waits for news and there is none. Call it between transactions.
  void answer(Outbox& out);

 private:
  struct Question {
    Caller caller;
    Collect request;
  };

  Database& database_;
  std::optional<Question> question_;
  bool may_have_news_ = false;
  std::uint64_t collected_ = 0;  ///< The parent has all the rows up to this place.
  std::uint64_t trimmed_ = 0;    ///< The rows before this place have been deleted.
};

/// Returns a page of the news that is stored after that place.
Collected read_portion_news(Database& database, std::uint64_t after);

}  // namespace rota::actors
