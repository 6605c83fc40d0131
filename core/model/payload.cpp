#include "core/model/payload.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "core/model/text.hpp"

namespace rota::inline model {

StoredValue StoredValue::of_argument(std::string digest, std::int64_t bytes) {
  auto name = hex_text(digest);
  return {.name = std::move(name), .digest = std::move(digest), .bytes = bytes};
}

std::string StoredValue::name_for_result(JobId job, std::uint64_t random) {
  return fmt::format("{}-{:016x}", raw(job), random);
}

std::optional<JobId> StoredValue::job_of_result(std::string_view name) {
  std::uint64_t job = 0;
  const auto* const end = name.data() + name.size();
  const auto [rest, error] = std::from_chars(name.data(), end, job);
  if (error != std::errc{} || rest == end || *rest != '-') return std::nullopt;
  return JobId{job};
}

bool StoredValue::is_name(std::string_view name) {
  constexpr std::size_t longest = 64;
  return !name.empty() && name.size() <= longest &&
         name.find_first_not_of("0123456789abcdef-") == std::string_view::npos;
}

bool Payload::is_sound() const {
  return bytes.size() <= most_payload_bytes && std::ranges::all_of(stored, &StoredValue::is_sound);
}

Payload PayloadList::at(Position position) const {
  const auto begin = position == 0 ? 0 : ends[position - 1];
  Payload payload{.bytes = bytes.substr(begin, ends[position] - begin)};
  if (const auto found = stored.find(position); found != stored.end())
    payload.stored = found->second;
  return payload;
}

void PayloadList::push_back(std::string_view more, std::vector<StoredValue> values) {
  if (!values.empty()) stored.emplace(static_cast<Position>(size()), std::move(values));
  bytes += more;
  ends.push_back(static_cast<std::uint32_t>(bytes.size()));
}

void PayloadList::add_from(const PayloadList& other, Position position) {
  auto payload = other.at(position);
  push_back(payload.bytes, std::move(payload.stored));
}

bool PayloadList::is_valid() const {
  return !ends.empty() && std::ranges::is_sorted(ends) && ends.back() == bytes.size() &&
         std::ranges::all_of(stored, [](const auto& entry) {
           return std::ranges::all_of(entry.second, &StoredValue::is_sound);
         });
}

}  // namespace rota::inline model
