#include "actors/journal/checksum.hpp"

#include <fmt/core.h>
#include <sodium/crypto_shorthash_siphash24.h>

#include <array>

namespace rota::actors {

std::int32_t checksum_of(std::string_view bytes) {
  constexpr std::array<unsigned char, crypto_shorthash_siphash24_KEYBYTES> key{};
  std::array<unsigned char, crypto_shorthash_siphash24_BYTES> hash{};
  crypto_shorthash_siphash24(hash.data(), reinterpret_cast<const unsigned char*>(bytes.data()),
                             bytes.size(), key.data());
  std::uint32_t sum = 0;
  for (std::size_t nth = 0; nth < sizeof sum; ++nth) sum = (sum << 8U) | hash[nth];
  return static_cast<std::int32_t>(sum);
}

namespace {

constexpr std::string_view checksum_label = "checksum ";

std::string checksum_line(std::string_view content) {
  return fmt::format("{}{:08x}\n", checksum_label,
                     static_cast<std::uint32_t>(checksum_of(content)));
}

}  // namespace

std::string with_checksum(std::string content) {
  content += checksum_line(content);
  return content;
}

std::optional<std::string> checked_content(std::string file) {
  const auto length = checksum_line("").size();
  if (file.size() < length) return file;
  auto content = file.substr(0, file.size() - length);
  const auto line = file.substr(content.size());
  if (!line.starts_with(checksum_label)) return file;
  if (line != checksum_line(content)) return std::nullopt;
  return content;
}

}  // namespace rota::actors
