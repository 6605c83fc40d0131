#include "keeper/successor_queue.hpp"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>

namespace rota::keeper {

/// Items lie from `head` to `tail`, each after its length. Pages cost nothing until they are used.
struct SuccessorQueue::Layout {
  pthread_mutex_t mutex;
  std::size_t head;
  std::size_t tail;
  bool overflowed;
  std::array<char, std::size_t{16} << 20U> bytes;
};

class SuccessorQueue::Lock {
 public:
  explicit Lock(Layout& shared) : mutex_(shared.mutex) {
    // A keeper that died with the lock has at worst taken an item that it never started.
    if (pthread_mutex_lock(&mutex_) == EOWNERDEAD) pthread_mutex_consistent(&mutex_);
  }
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;
  ~Lock() { pthread_mutex_unlock(&mutex_); }

 private:
  pthread_mutex_t& mutex_;
};

os::Fd SuccessorQueue::make_memory() {
  os::Fd memory{memfd_create("rota-successors", MFD_CLOEXEC)};
  if (!memory) os::throw_system_error("cannot share memory");
  return memory;
}

SuccessorQueue::SuccessorQueue(const os::Fd& memory, std::uint32_t number, Use use)
    : number_(number) {
  constexpr off_t stride = off_t{17} << 20U;
  static_assert(sizeof(Layout) <= stride);
  const off_t offset = stride * number;
  const bool must_grow = use == Use::create && lseek(memory.get(), 0, SEEK_END) < offset + stride;
  if (must_grow && ftruncate(memory.get(), offset + stride) != 0)
    os::throw_system_error("cannot share memory");
  void* mapped =
      mmap(nullptr, sizeof(Layout), PROT_READ | PROT_WRITE, MAP_SHARED, memory.get(), offset);
  if (mapped == MAP_FAILED) os::throw_system_error("cannot share memory");
  shared_ = static_cast<Layout*>(mapped);
  if (use == Use::open) return;
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
  pthread_mutex_init(&shared_->mutex, &attributes);
  pthread_mutexattr_destroy(&attributes);
}

SuccessorQueue::~SuccessorQueue() { munmap(shared_, sizeof(Layout)); }

void SuccessorQueue::put(std::string_view item) {
  const Lock lock{*shared_};
  auto& [mutex, head, tail, overflowed, bytes] = *shared_;
  // The items move to the front once more has been taken than is left, so few pages are touched.
  if (head > tail - head) {
    std::memcpy(bytes.data(), bytes.data() + head, tail - head);
    tail -= std::exchange(head, 0);
  }
  const auto length = item.size();
  overflowed = overflowed || sizeof length + length > bytes.size() - tail;
  if (overflowed) return;
  std::memcpy(bytes.data() + tail, &length, sizeof length);
  std::memcpy(bytes.data() + tail + sizeof length, item.data(), length);
  tail += sizeof length + length;
}

void SuccessorQueue::clear() {
  const Lock lock{*shared_};
  shared_->head = shared_->tail;
  shared_->overflowed = false;
}

bool SuccessorQueue::take(const std::function<bool(std::string_view)>& accept) {
  const Lock lock{*shared_};
  const auto start = shared_->head;
  if (start >= shared_->tail) return false;
  std::size_t length = 0;
  std::memcpy(&length, shared_->bytes.data() + start, sizeof length);
  // The item is removed first, so that it cannot start twice if this keeper is killed in `accept`.
  shared_->head += sizeof length + length;
  if (accept({shared_->bytes.data() + start + sizeof length, length})) return true;
  shared_->head = start;
  return false;
}

}  // namespace rota::keeper
