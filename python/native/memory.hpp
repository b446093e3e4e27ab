// The memory behind results and arguments, and the order of the work on it. Everything here needs
// the GIL.
#pragma once

#include <bit>
#include <optional>
#include <variant>
#include <vector>

#include "pixrush/context.hpp"
#include "python/native/ready_event.hpp"
#include "runtime/storage.hpp"

namespace pixrush::python {

// One allocation, made by the library or given as `out`, and the operators that may still be using
// it. All images and tensors that lie in the allocation share this object.
class Memory {
 public:
  using Owner = std::variant<KeepAlive, Image, Tensor>;
  explicit Memory(Owner owner) : owner_(std::move(owner)) {}

  // Wraps the result of a blocking call, which no stream is using.
  template <class Result>
  static std::shared_ptr<Memory> of_completed(const Result& result) {
    detail::Storage::note_idle(result);
    return std::make_shared<Memory>(result);
  }

  // Lets other libraries read the memory on any stream, and drop it while they do.
  void share() const;
  // Lets the memory be dropped while work that is already on the stream uses it. Returns false if
  // the memory is not one of the library's images; the caller must then keep it alive.
  [[nodiscard]] bool record_stream(Stream stream) const;
  // Records an operator that was ordered after stream_wait(), and that ends at `end`.
  void record_access(const ReadyEventPtr& end, bool writes);
  // Makes later work on `stream` wait for all writes, and also for all reads if that work `writes`.
  void stream_wait(Stream stream, bool writes) const;
  // Blocks until all work on the memory is done.
  void wait();

 private:
  struct Access {
    ReadyEventPtr end;
    bool writes;
  };

  Owner owner_;
  std::vector<Access> pending_;  // At most one read and one write for each stream.
};

// The memory of one argument of a call. The call's stream is known only after all arguments have
// been read.
class Operand {
 public:
  // `named` is the stream that the caller gave, if any.
  Operand(std::optional<Stream> named, bool is_output) : named_(named), is_output_(is_output) {}

  // Returns the stream to pass to a producer that orders its own work.
  [[nodiscard]] Stream handshake_stream() const { return named_.value_or(nullptr); }
  // Returns the current stream, on this GPU, of the library that an array is from, if that library
  // has current streams.
  std::optional<Stream> library_stream_of(nb::handle array, int gpu);
  // Returns that stream for the first GPU array. A call runs on it unless the caller names another.
  [[nodiscard]] std::optional<Stream> library_stream() const { return library_stream_; }
  void prefer(Stream stream) { library_stream_ = library_stream_.value_or(stream); }

  // Records that another library's array is ready on that stream.
  void add_producer(int gpu, Stream stream);
  // These three register memory on a GPU. The library tracks only the reads of its own images, so
  // any other memory must also be passed to add_untracked() or keep().
  void add(const std::shared_ptr<Memory>& memory);
  void add_untracked(const std::shared_ptr<Memory>& memory);
  void keep(const KeepAlive& owner);

  // Makes later work on a context's stream wait for all pending work on the argument.
  void stream_wait(const Context& context, Stream stream) const;
  // Records an operator that ends at `end`. Null means a captured operator, which may run at any
  // time.
  void record_access(const ReadyEventPtr& end) const;
  // Adds to `kept` what must live until the work that is now on the stream is done.
  void retain(Stream stream, std::vector<KeepAlive>& kept) const;

 private:
  struct Producer {
    int gpu;
    Stream stream;
    bool operator==(const Producer&) const = default;
  };
  struct StreamCache {
    nb::object type;
    int gpu = -1;
    std::optional<Stream> stream;
  };

  std::optional<Stream> named_;
  bool is_output_;
  std::optional<Stream> library_stream_;
  StreamCache stream_cache_;
  std::vector<Producer> producers_;
  std::vector<std::shared_ptr<Memory>> memory_;
  std::vector<std::shared_ptr<Memory>> untracked_;
  std::vector<KeepAlive> kept_;
};

// DLPack and the CUDA array interface write the legacy default stream as 1, and PyTorch as 0.
inline Stream stream_from_handle(std::uintptr_t number) {
  return number == 1 ? nullptr : std::bit_cast<Stream>(number);
}
inline std::optional<Stream> stream_from_handle(std::optional<std::uintptr_t> number) {
  return number ? std::optional(stream_from_handle(*number)) : std::nullopt;
}
inline std::optional<std::uintptr_t> handle_of_stream(std::optional<Stream> stream) {
  return stream ? std::optional(std::bit_cast<std::uintptr_t>(*stream)) : std::nullopt;
}

}  // namespace pixrush::python
