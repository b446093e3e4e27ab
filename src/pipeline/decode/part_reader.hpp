// Reads parts of a file into the memory of its item.
#pragma once

#include "codec/file_reader.hpp"
#include "pipeline/decode/file_memory.hpp"

namespace pixrush::pipeline {

class PartReader final : public codec::FileReader {
 public:
  // gather() sets `owner` and `gathered`. All references must outlive the reader.
  PartReader(std::string_view path, OpenFile file, FileMemory& memory,
             std::shared_ptr<gpu::HostBuffer>& owner, Bytes& gathered, CancelToken& cancel)
      : path_(path),
        file_(std::move(file)),
        memory_(&memory),
        owner_(&owner),
        gathered_(&gathered),
        cancel_(&cancel) {}

  [[nodiscard]] std::string_view path() const override { return path_; }
  [[nodiscard]] u64 size() const override { return file_.size.value_or(0); }
  void read(u64 offset, std::span<u8> into) const override {
    cancel_->check();
    read_exactly(file_.descriptor(), offset, {into.data()}, into.size());
  }
  std::vector<Bytes> gather(std::span<const codec::ByteRange> ranges) override;

 private:
  std::string_view path_;
  OpenFile file_;
  FileMemory* memory_;
  std::shared_ptr<gpu::HostBuffer>* owner_;
  Bytes* gathered_;
  CancelToken* cancel_;
};

}  // namespace pixrush::pipeline
