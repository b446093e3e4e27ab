#include "python/native/memory.hpp"

#include <nanobind/stl/optional.h>

#include <algorithm>

namespace pixrush::python {

void Memory::share() const {
  if (const auto* image = std::get_if<Image>(&owner_)) {
    image->share_across_streams();
  } else if (const auto* tensor = std::get_if<Tensor>(&owner_)) {
    tensor->share_across_streams();
  }
}

bool Memory::note_use(Stream stream) const {
  const Image* image = std::get_if<Image>(&owner_);
  if (image != nullptr) {
    detail::Storage::note_reads({&image, 1}, stream, gpu::driver::stream_id(stream));
  }
  return image != nullptr;
}

void Memory::note(const Ready& end, bool writes) {
  // An image may be read on any number of streams in its life.
  constexpr size_t kAccessesBeforePruning = 8;
  const bool prunes = pending_.size() >= kAccessesBeforePruning;
  std::erase_if(pending_, [&](const Access& earlier) {
    return ((writes || !earlier.writes) && earlier.end->shares_stream(*end)) ||
           (prunes && earlier.end->is_passed());
  });
  pending_.push_back({end, writes});
}

void Memory::precede(Stream stream, bool writes) const {
  for (const Access& earlier : pending_) {
    if (writes || earlier.writes) {
      earlier.end->precede(stream);
    }
  }
}

void Memory::wait() {
  // It is a copy, since other threads run during a wait.
  for (const Access& earlier : std::vector(pending_)) {
    earlier.end->wait();
    std::erase_if(pending_, [&](const Access& access) { return access.end == earlier.end; });
  }
}

std::optional<Stream> Operand::library_stream_of(nb::handle array, int gpu) {
  if (!last_answer_.type.is(array.type()) || last_answer_.gpu != gpu) {
    const nb::object number =
        nb::module_::import_("pixrush._streams").attr("current_stream")(array, gpu);
    last_answer_ = {nb::borrow(array.type()), gpu,
                    stream_numbered(nb::cast<std::optional<std::uintptr_t>>(number))};
  }
  return last_answer_.stream;
}

void Operand::add_producer(int gpu, Stream stream) {
  if (std::ranges::count(producers_, Producer{gpu, stream}) == 0) {
    producers_.push_back({gpu, stream});
  }
}

// The images of one batch come one after another.
void Operand::add(const std::shared_ptr<Memory>& memory) {
  if (memory_.empty() || memory_.back() != memory) {
    memory_.push_back(memory);
  }
}

void Operand::add_unfollowed(const std::shared_ptr<Memory>& memory) {
  if (unfollowed_.empty() || unfollowed_.back() != memory) {
    unfollowed_.push_back(memory);
  }
}

void Operand::keep(const Keeper& keeper) { kept_.push_back(keeper); }

void Operand::protect(Stream stream, std::vector<Keeper>& kept) const {
  kept.insert(kept.end(), kept_.begin(), kept_.end());
  for (const std::shared_ptr<Memory>& memory : unfollowed_) {
    if (!memory->note_use(stream)) {
      kept.push_back(memory);
    }
  }
}

void Operand::precede(const Context& context, Stream stream) const {
  for (const std::shared_ptr<Memory>& memory : memory_) {
    memory->precede(stream, is_output_);
  }
  const int own_gpu = context.device().index();
  for (const Producer& producer : producers_) {
    if (producer == Producer{own_gpu, stream}) {
      continue;
    }
    const gpu::DeviceScope scope(producer.gpu);
    if (producer.gpu != own_gpu) {  // The array is in pinned memory.
      Milestone(producer.gpu, producer.stream).wait();
    } else if (gpu::driver::is_capturing(producer.stream) || !gpu::driver::is_capturing(stream)) {
      gpu::Event produced;
      produced.record(producer.stream);
      produced.stream_wait(stream);
    }
  }
}

void Operand::note(const Ready& end) const {
  for (const std::shared_ptr<Memory>& memory : memory_) {
    end ? memory->note(end, is_output_) : memory->share();
  }
}

}  // namespace pixrush::python
