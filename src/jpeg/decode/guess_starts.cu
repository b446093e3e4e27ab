// Stage 3: a first guess at where blocks start. A Huffman decoder that sets out from a wrong state
// soon falls into step with the true one (Weissenberger and Schmidt, arXiv 2111.09219), so each
// walker takes a run-up to its own pieces, and most are right by the time that they reach them.
#include "jpeg/decode/walk.cuh"

namespace pixrush::jpeg {
namespace {

// One thread for each run of pieces.
__global__ void __launch_bounds__(kWalkersPerBlock) walk_from_guesses(Job job) {
  const gpu::Task task = job[job.walks.tasks][blockIdx.x];
  const Scan scan = job[job.scans][task.item];
  const u32 length = job.tuning.pieces_per_walker;
  if (task.index * kWalkersPerBlock * length >= scan.piece_count()) {
    return;
  }
  const WalkTables tables = WalkTables::load(job, scan);
  const u32 first = (task.index * kWalkersPerBlock + threadIdx.x) * length;
  const u32 end = min(first + length, scan.piece_count());
  if (first >= end) {
    return;
  }

  u32 state = tables.block_starts[0];
  u32 piece = first - min(first, job.tuning.run_up_pieces);
  PieceData data = PieceData::load(job, scan, piece);
  for (; piece < end; ++piece) {
    const PieceData next = PieceData::load(job, scan, min(piece + 1, end - 1));
    const Walked walked = walk_piece(tables, scan, data, state);
    if (piece >= first) {
      record_walk(job, scan, piece, state, walked);
    }
    state = walked.exit;
    data = next;
  }
}

}  // namespace

void guess_starts(const Job& job, Stream stream) {
  gpu::launch(walk_from_guesses, {job.walks.count, kWalkersPerBlock, WalkTables::shared_bytes(job)}, stream, job);
}

}  // namespace pixrush::jpeg
