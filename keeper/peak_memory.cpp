#include "keeper/peak_memory.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "os/files.hpp"

namespace rota::keeper {
namespace {

std::int64_t huge_pages_so_far() {
  auto counts = os::read_properties("/proc/vmstat").value_or(os::Properties{});
  return std::strtoll(counts["thp_fault_alloc"].c_str(), nullptr, 10) +
         std::strtoll(counts["thp_collapse_alloc"].c_str(), nullptr, 10);
}

}  // namespace

void PeakMemory::add_sample(std::int64_t own_bytes, std::int64_t file_bytes) {
  if (!first_) first_ = {own_bytes, huge_pages_so_far()};
  sampled_bytes_ = std::max(sampled_bytes_, own_bytes);
  file_bytes_ = std::max(file_bytes_, file_bytes);
}

void PeakMemory::add_ended_process(const rusage& usage) {
  largest_process_bytes_ = std::max<std::int64_t>(largest_process_bytes_, usage.ru_maxrss * 1024);
  page_faults_ += usage.ru_minflt + usage.ru_majflt;
}

void PeakMemory::add_peak(std::int64_t bytes) {
  largest_process_bytes_ = std::max(largest_process_bytes_, bytes);
  knows_page_faults_ = false;
}

std::int64_t PeakMemory::estimate_bytes() const {
  auto bytes = largest_process_bytes_ - file_bytes_;
  if (first_ && knows_page_faults_ && bytes > sampled_bytes_) {
    // This catches a file that was mapped after the last sample. A process gets one page of its own
    // for each fault, or one huge page, but the kernel maps many pages of a file at once.
    const std::int64_t page_bytes = sysconf(_SC_PAGESIZE);
    const std::int64_t huge_page_bytes = page_bytes * (page_bytes / std::int64_t{sizeof(void*)});
    const auto huge_pages = std::max<std::int64_t>(huge_pages_so_far() - first_->huge_pages, 0);
    bytes = std::min(bytes,
                     first_->own_bytes + page_faults_ * page_bytes + huge_pages * huge_page_bytes);
  }
  return std::max(bytes, sampled_bytes_);
}

}  // namespace rota::keeper
