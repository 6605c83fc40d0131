#include "transport/wire.hpp"

#include "core/model/text.hpp"
#include "transport/codec.hpp"

namespace rota::transport {

std::string to_frame(const Envelope& envelope, const std::optional<TaskKey>& task_key) {
  std::string frame;
  {
    Encoder encoder{frame};
    encoder.put(Header{.from = envelope.from,
                       .to = envelope.to,
                       .request = envelope.request,
                       .release = release(),
                       .task_key = task_key});
    encoder.put(static_cast<const MessageKinds&>(envelope.message));
  }
  if (frame.size() > max_frame_bytes) {
    throw InputError("a message of " + size_text(std::ssize(frame)) + " is over the limit of " +
                     size_text(max_frame_bytes) + ": submit the work in parts");
  }
  return frame;
}

std::string introduction(const Address& connection, const Address& self) {
  return encode(
      Header{.from = connection, .to = self, .release = release(), .is_introduction = true});
}

Header header_of(std::string_view frame) { return decode<Header>(frame); }

Envelope from_frame(std::string_view frame) {
  Decoder decoder{frame};
  Header header;
  decoder.next(header);
  Envelope envelope{.from = header.from, .to = header.to, .request = header.request};
  decoder.next<MessageKinds>(envelope.message);
  return envelope;
}

}  // namespace rota::transport
