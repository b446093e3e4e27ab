// The memory behind results and arguments, and the order of the work on it. All of this needs the
// interpreter's lock.
#pragma once

#include <bit>
#include <optional>
#include <variant>
#include <vector>

#include "pixrush/context.hpp"
#include "python/native/milestone.hpp"
#include "runtime/storage.hpp"

namespace pixrush::python {

// One allocation, of ours or given as `out`, and the operators that may still be at work on it. All
// images and tensors that lie in it hold it.
class Memory {
 public:
  using Owner = std::variant<Keeper, Image, Tensor>;
  explicit Memory(Owner owner) : owner_(std::move(owner)) {}

  // For the result of a blocking call, which no stream is using.
  template <class Result>
  static std::shared_ptr<Memory> of_complete(const Result& result) {
    detail::Storage::note_idle(result);
    return std::make_shared<Memory>(result);
  }

  // Lets other libraries read it on any stream, and drop it meanwhile.
  void share() const;
  // Lets it be dropped while the stream's work so far uses it. Returns false if it is not an image
  // of ours, and must be kept instead.
  [[nodiscard]] bool note_use(Stream stream) const;
  // Records an operator that was ordered after precede(), and that ends at `end`.
  void note(const Ready& end, bool writes);
  // Orders later work on `stream` after all writes, and if that work `writes` after all reads too.
  void precede(Stream stream, bool writes) const;
  // Sleeps until all work on it is done.
  void wait();

 private:
  struct Access {
    Ready end;
    bool writes;
  };

  Owner owner_;
  std::vector<Access> pending_;  // At most a read and a write for each stream.
};

// The memory of one argument of a call. The call's stream is known only when all are read.
class Operand {
 public:
  // `named` is the stream that the caller gave, if any.
  Operand(std::optional<Stream> named, bool is_output) : named_(named), is_output_(is_output) {}

  // The stream to give to a producer that orders its own work.
  [[nodiscard]] Stream handshake_stream() const { return named_.value_or(nullptr); }
  // The current stream on this GPU of the library that an array is from, if that has such a thing.
  std::optional<Stream> library_stream_of(nb::handle array, int gpu);
  // The first of those for an array on a GPU, on which a call runs unless it names another.
  [[nodiscard]] std::optional<Stream> library_stream() const { return library_stream_; }
  void prefer(Stream stream) { library_stream_ = library_stream_.value_or(stream); }

  // Another library's array is ready on that stream.
  void add_producer(int gpu, Stream stream);
  // These are for memory on a GPU. The library itself follows only the reads of its own images. Any
  // other memory must also be given to one of the last two.
  void add(const std::shared_ptr<Memory>& memory);
  void add_unfollowed(const std::shared_ptr<Memory>& memory);
  void keep(const Keeper& keeper);

  // Orders later work on a context's stream after all that is under way on the argument.
  void precede(const Context& context, Stream stream) const;
  // Records an operator that ends at `end`. Null is one in a graph, which may run at any time.
  void note(const Ready& end) const;
  // Adds to `kept` what must live until the work that is now on the stream is done.
  void protect(Stream stream, std::vector<Keeper>& kept) const;

 private:
  struct Producer {
    int gpu;
    Stream stream;
    bool operator==(const Producer&) const = default;
  };
  struct LastAnswer {
    nb::object type;
    int gpu = -1;
    std::optional<Stream> stream;
  };

  std::optional<Stream> named_;
  bool is_output_;
  std::optional<Stream> library_stream_;
  LastAnswer last_answer_;
  std::vector<Producer> producers_;
  std::vector<std::shared_ptr<Memory>> memory_;
  std::vector<std::shared_ptr<Memory>> unfollowed_;
  std::vector<Keeper> kept_;
};

// DLPack and the CUDA array interface write the legacy default stream as 1, and PyTorch as 0.
inline Stream stream_numbered(std::uintptr_t number) {
  return number == 1 ? nullptr : std::bit_cast<Stream>(number);
}
inline std::optional<Stream> stream_numbered(std::optional<std::uintptr_t> number) {
  return number ? std::optional(stream_numbered(*number)) : std::nullopt;
}
inline std::optional<std::uintptr_t> number_of(std::optional<Stream> stream) {
  return stream ? std::optional(std::bit_cast<std::uintptr_t>(*stream)) : std::nullopt;
}

}  // namespace pixrush::python
