#include "actors/journal/parent_feed.hpp"

#include "actors/answering.hpp"
#include "actors/journal/schema.hpp"
#include "core/messages/screening.hpp"
#include "os/meter.hpp"
#include "transport/codec.hpp"

namespace rota::actors {

void ParentFeed::add(const PortionNews& news) {
  database_.run(
      "INSERT INTO outbox SELECT next, ?1, checksum_of(next, ?1) "
      "FROM (SELECT coalesce(max(place), 0) + 1 AS next FROM outbox)",
      transport::encode(news));
  if (trimmed_ != collected_) {
    trimmed_ = collected_;
    // The last row always stays, so that no place is given out twice.
    database_.run("DELETE FROM outbox WHERE place < min(?, (SELECT max(place) FROM outbox))",
                  collected_);
  }
  may_have_news_ = true;
}

void ParentFeed::on_collect(const Caller& caller, const Collect& request) {
  const bool is_late_copy = question_ && caller.request < question_->caller.request;
  if (is_late_copy) return;
  question_ = Question{caller, request};
  collected_ = request.after;
  may_have_news_ = true;
}

void ParentFeed::answer(Outbox& out) {
  if (!question_ || !std::exchange(may_have_news_, false)) return;
  const os::Busy busy{Work::bookkeeping};
  const auto question = *std::exchange(question_, std::nullopt);
  try_to_answer(question.caller, out, [&] {
    auto page = read_portion_news(database_, question.request.after);
    if (page.news.empty() && question.request.waits) {
      question_ = question;
    } else {
      out.reply(question.caller, std::move(page));
    }
  });
}

Collected read_portion_news(Database& database, std::uint64_t after) {
  constexpr std::size_t most_bytes = std::size_t{4} << 20U;
  Collected page{.last = after};
  std::size_t bytes = 0;
  auto rows = database.query(
      "SELECT " CHECKED(OUTBOX_COLUMNS) "FROM outbox WHERE place > ? ORDER BY place", after);
  while (rows.next()) {
    page.more = bytes >= most_bytes;
    if (page.more) break;
    auto news = transport::try_decode<PortionNews>(rows.bytes(1));
    if (!rows.get<bool>(2) || !news || !is_sound(*news)) database.fail("its outbox cannot be read");
    page.news.push_back(std::move(*news));
    page.last = rows.get<std::uint64_t>(0);
    bytes += rows.bytes(1).size();
  }
  return page;
}

}  // namespace rota::actors
