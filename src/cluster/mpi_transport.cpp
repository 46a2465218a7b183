#include <mpi.h>

#include "cluster/transport.hpp"

namespace softmargin::cluster {
namespace {

class MpiTransport final : public Transport {
 public:
  MpiTransport() {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &size_);
    MPI_Comm neighbours{};
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &neighbours);
    MPI_Allreduce(&rank_, &machine_, 1, MPI_INT, MPI_MIN, neighbours);
    MPI_Comm_free(&neighbours);
    MPI_Type_contiguous(kUnitBytes, MPI_BYTE, &unit_);
    MPI_Type_commit(&unit_);
  }
  MpiTransport(const MpiTransport&) = delete;
  MpiTransport& operator=(const MpiTransport&) = delete;
  ~MpiTransport() override {
    MPI_Type_free(&unit_);
    MPI_Finalize();
  }

  int rank() const override { return rank_; }
  int size() const override { return size_; }
  int machine() const override { return machine_; }

  void all_gather_bytes(const void* own, int bytes, void* all) override {
    MPI_Allgather(own, bytes, MPI_BYTE, all, bytes, MPI_BYTE, MPI_COMM_WORLD);
  }
  void broadcast(void* buffer, int units) override { MPI_Bcast(buffer, units, unit_, 0, MPI_COMM_WORLD); }
  void gather(const void* own, void* all, Layout layout) override {
    MPI_Gatherv(own, layout.counts[rank_], unit_, all, layout.counts, layout.starts, unit_, 0,
                MPI_COMM_WORLD);
  }
  void all_gather(const void* own, void* all, Layout layout) override {
    MPI_Allgatherv(own, layout.counts[rank_], unit_, all, layout.counts, layout.starts, unit_,
                   MPI_COMM_WORLD);
  }
  void all_to_all(const void* out, Layout sent, void* in, Layout received) override {
    MPI_Alltoallv(out, sent.counts, sent.starts, unit_, in, received.counts, received.starts, unit_,
                  MPI_COMM_WORLD);
  }
  void reduce(void* values, int count, Reduction reduction) override {
    const bool bits = reduction == Reduction::any_bit;
    MPI_Op numeric = reduction == Reduction::sum ? MPI_SUM : MPI_MAX;
    MPI_Allreduce(MPI_IN_PLACE, values, count, bits ? MPI_UINT64_T : MPI_DOUBLE, bits ? MPI_BOR : numeric,
                  MPI_COMM_WORLD);
  }

 private:
  int rank_ = 0;
  int size_ = 1;
  int machine_ = 0;
  MPI_Datatype unit_{};
};

}  // namespace
}  // namespace softmargin::cluster

softmargin::cluster::Transport* softmargin_join_mpi() {
  return new softmargin::cluster::MpiTransport();
}
