#include "python/native/memory.hpp"

#include <algorithm>

namespace pixrush::python {

void Memory::share() const {
  if (const auto* image = std::get_if<Image>(&owner_)) {
    image->share_across_streams();
  } else if (const auto* tensor = std::get_if<Tensor>(&owner_)) {
    tensor->share_across_streams();
  }
}

bool Memory::record_stream(Stream stream) const {
  const Image* image = std::get_if<Image>(&owner_);
  if (image != nullptr) {
    detail::Storage::note_reads({&image, 1}, stream, gpu::driver::stream_id(stream));
  }
  return image != nullptr;
}

void Memory::record_access(const ReadyEventPtr& end, bool writes) {
  // An image may be read on any number of streams in its life.
  constexpr size_t kAccessesBeforePruning = 8;
  const bool prunes = pending_.size() >= kAccessesBeforePruning;
  std::erase_if(pending_, [&](const Access& earlier) {
    return ((writes || !earlier.writes) && earlier.end->is_on_same_stream(*end)) ||
           (prunes && earlier.end->is_complete());
  });
  pending_.push_back({end, writes});
}

void Memory::stream_wait(Stream stream, bool writes) const {
  for (const Access& earlier : pending_) {
    if (writes || earlier.writes) {
      earlier.end->stream_wait(stream);
    }
  }
}

void Memory::wait() {
  // The loop is over a copy, since other threads run during a wait.
  for (const Access& earlier : std::vector(pending_)) {
    earlier.end->wait();
    std::erase_if(pending_, [&](const Access& access) { return access.end == earlier.end; });
  }
}

std::optional<Stream> Operand::library_stream_of(nb::handle array, int gpu) {
  if (!stream_cache_.type.is(array.type()) || stream_cache_.gpu != gpu) {
    const nb::object number =
        nb::module_::import_("pixrush._streams").attr("current_stream")(array, gpu);
    stream_cache_ = {nb::borrow(array.type()), gpu,
                     stream_from_handle(nb::cast<std::optional<std::uintptr_t>>(number))};
  }
  return stream_cache_.stream;
}

void Operand::add_producer(int gpu, Stream stream) {
  if (std::ranges::count(producers_, Producer{gpu, stream}) == 0) {
    producers_.push_back({gpu, stream});
  }
}

// The images of one batch are adjacent, so comparing with the last entry removes duplicates.
void Operand::add(const std::shared_ptr<Memory>& memory) {
  if (memory_.empty() || memory_.back() != memory) {
    memory_.push_back(memory);
  }
}

void Operand::add_untracked(const std::shared_ptr<Memory>& memory) {
  if (untracked_.empty() || untracked_.back() != memory) {
    untracked_.push_back(memory);
  }
}

void Operand::keep(const KeepAlive& owner) { kept_.push_back(owner); }

void Operand::retain(Stream stream, std::vector<KeepAlive>& kept) const {
  kept.insert(kept.end(), kept_.begin(), kept_.end());
  for (const std::shared_ptr<Memory>& memory : untracked_) {
    if (!memory->record_stream(stream)) {
      kept.push_back(memory);
    }
  }
}

void Operand::stream_wait(const Context& context, Stream stream) const {
  for (const std::shared_ptr<Memory>& memory : memory_) {
    memory->stream_wait(stream, is_output_);
  }
  const int own_gpu = context.device().index();
  for (const Producer& producer : producers_) {
    if (producer == Producer{own_gpu, stream}) {
      continue;
    }
    const gpu::DeviceScope scope(producer.gpu);
    if (producer.gpu != own_gpu) {  // The array is in pinned memory.
      ReadyEvent(producer.gpu, producer.stream).wait();
    } else if (gpu::driver::is_capturing(producer.stream) || !gpu::driver::is_capturing(stream)) {
      gpu::Event produced;
      produced.record(producer.stream);
      produced.stream_wait(stream);
    }
  }
}

void Operand::record_access(const ReadyEventPtr& end) const {
  for (const std::shared_ptr<Memory>& memory : memory_) {
    end ? memory->record_access(end, is_output_) : memory->share();
  }
}

}  // namespace pixrush::python
