// The harness is only worth having if it fails wrong code. Each test runs a correct program, then plants one
// bug in it.
#include <gmock/gmock.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/system/cuda/execution_policy.h>

#include <numeric>
#include <thread>
#include <vector>

#include "cuda/blas_library.hpp"
#include "harness/harness.hpp"
#include "harness/sanitizers.hpp"

namespace softmargin::harness {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::IsNan;

constexpr int kThreads = 64;

void ok(cudaError_t status) {
  ASSERT_EQ(status, cudaSuccess);
}

template <class T>
struct Array {
  T* values = nullptr;
  std::size_t size;

  explicit Array(std::size_t count) : size(count) { ok(cudaMalloc(&values, size * sizeof(T))); }
  explicit Array(const std::vector<T>& host) : Array(host.size()) {
    ok(cudaMemcpy(values, host.data(), size * sizeof(T), cudaMemcpyHostToDevice));
  }
  Array(const Array&) = delete;
  ~Array() { cudaFree(values); }

  std::vector<T> read() const {
    std::vector<T> host(size);
    ok(cudaMemcpy(host.data(), values, size * sizeof(T), cudaMemcpyDeviceToHost));
    return host;
  }
};

template <class Function, class... Arguments>
cudaError_t start(Function function, dim3 grid, dim3 block, Arguments... arguments) {
  const cudaLaunchConfig_t config{.gridDim = grid, .blockDim = block};
  return cudaLaunchKernelEx(&config, function, arguments...);
}

/// What one block of `function(out, arguments...)` writes.
template <class Function, class... Arguments>
std::vector<int> output_of(Function function, Arguments... arguments) {
  const Array<int> out(kThreads);
  ok(start(function, 1, kThreads, out.values, arguments...));
  return out.read();
}

enum class Barrier { block, warp, none, divergent };

__global__ void broadcast(int* out, int value, unsigned stride, Barrier barrier) {
  __shared__ int shared[kThreads];
  shared[threadIdx.x] = value;
  if (barrier == Barrier::block || (barrier == Barrier::divergent && threadIdx.x > 0)) {
    __syncthreads();
  } else if (barrier == Barrier::warp) {
    __syncwarp();
  }
  out[threadIdx.x] = shared[threadIdx.x - threadIdx.x % stride];
}

__global__ void warp_sum(int* out, unsigned callers, unsigned mask) {
  int sum = static_cast<int>(threadIdx.x);
  for (int flip = 16; flip > 0 && threadIdx.x % 32 < callers; flip /= 2) {
    sum += __shfl_xor_sync(mask, sum, flip);
  }
  __syncthreads();
  out[threadIdx.x] = sum;
}

__global__ void vote(int* out) {
  const unsigned ballot = __ballot_sync(~0U, static_cast<int>(threadIdx.x % 16 == 3));
  out[threadIdx.x] = __shfl_sync(~0U, __popc(ballot) * 100 + __ffs(static_cast<int>(ballot)), 7);
}

__global__ void shift(int* out, const int* in, int offset) {
  out[threadIdx.x] = in[threadIdx.x + offset];
}

__global__ void fill(int* out, int offset) {
  out[threadIdx.x + offset] = 1;
}

__global__ void through_shared(int* out, int offset) {
  __shared__ int shared[kThreads];
  shared[threadIdx.x + offset] = 1;
  out[threadIdx.x] = shared[threadIdx.x + offset];
}

__global__ void count(int* total, bool atomic) {
  if (atomic) {
    atomicAdd(total, 1);
  } else {
    ++*total;
  }
}

class Harness : public testing::Test {
 protected:
  Harness() { testing::GTEST_FLAG(death_test_style) = "threadsafe"; }
  ~Harness() override { EXPECT_EQ(holdings(), Holdings{}); }

 private:
  Scenario scenario_{{}};
};

// ThreadSanitizer lets a process go on after a race, and then changes its exit status.
#define EXPECT_RACE(statement) EXPECT_DEATH((statement, std::exit(0)), "ThreadSanitizer: data race")

TEST_F(Harness, CorrectCodeIsRightInEveryOrder) {
  int value = 0;
  for (const Order order : {Order::forward, Order::backward, Order::shuffled}) {
    const Scenario scenario({.order = order});
    EXPECT_THAT(output_of(broadcast, value + 1, 64U, Barrier::block), Each(value + 1));
    EXPECT_THAT(output_of(broadcast, value + 2, 32U, Barrier::warp), Each(value + 2));
    value += 2;
    const std::vector<int> sums = output_of(warp_sum, 32U, ~0U);
    EXPECT_THAT(std::span(sums).first(32), Each(496));
    EXPECT_THAT(std::span(sums).last(32), Each(496 + 32 * 32));
    EXPECT_THAT(output_of(vote), Each(204));
    const Array<int> total(std::vector{0});
    ok(start(count, dim3(3, 2), dim3(5, 7), total.values, true));
    EXPECT_THAT(total.read(), ElementsAre(210));
  }
}

TEST_F(Harness, FindsALostBarrier) {
  if (has_thread_sanitizer()) {
    EXPECT_RACE(output_of(broadcast, 1, 32U, Barrier::none));
    EXPECT_RACE(output_of(broadcast, 1, 64U, Barrier::warp));
    return;
  }
  const Scenario scenario({.order = Order::backward});
  EXPECT_NE(output_of(broadcast, 101, 32U, Barrier::none).back(), 101);
  EXPECT_NE(output_of(broadcast, 102, 64U, Barrier::warp).back(), 102);
}

TEST_F(Harness, FindsALostAtomic) {
  if (!has_thread_sanitizer()) {
    GTEST_SKIP() << "needs ThreadSanitizer";
  }
  EXPECT_RACE(output_of(count, false));
}

TEST_F(Harness, FindsDivergence) {
  EXPECT_DEATH(output_of(broadcast, 1, 1U, Barrier::divergent), "not reached by every thread");
  EXPECT_DEATH(output_of(warp_sum, 20U, ~0U), "never join");
  EXPECT_DEATH(output_of(warp_sum, 32U, 0xFFFFU), "leaves it out");
}

TEST_F(Harness, FindsOverrunsByOneElement) {
  const Array<int> in(std::vector<int>(kThreads, 5));
  EXPECT_THAT(output_of(shift, in.values, 0), Each(5));
  EXPECT_THAT(output_of(through_shared, 0), Each(1));
  EXPECT_DEATH(output_of(fill, 1), "past the end|use-after-poison");
  if (has_address_sanitizer()) {
    EXPECT_DEATH(output_of(shift, in.values, 1), "use-after-poison");
    EXPECT_DEATH(output_of(through_shared, 1), "global-buffer-overflow|out of bounds");
  } else {
    EXPECT_EQ(output_of(shift, in.values, 1).back(), -1);
  }
}

TEST_F(Harness, KeepsHostAndDeviceMemoryApart) {
  const Array<float> unwritten(3);
  EXPECT_THAT(unwritten.read(), Each(IsNan()));
  EXPECT_DEATH(*static_cast<volatile float*>(unwritten.values) = 0, "");
  const std::vector<int> host(kThreads);
  EXPECT_EQ(cudaMemcpy(unwritten.values, host.data(), 13, cudaMemcpyHostToDevice), cudaErrorInvalidValue);
  EXPECT_DEATH(cudaMemcpy(unwritten.values, host.data(), 4, cudaMemcpyDeviceToHost), "direction");
}

TEST_F(Harness, FindsArgumentsThatTheDeviceCannotReach) {
  if (!kChecksArguments) {
    GTEST_SKIP() << "only a build by GCC checks the arguments of launches";
  }
  const Scenario scenario({.devices = 2});
  const std::vector<int> host(kThreads);
  EXPECT_DEATH(output_of(shift, host.data(), 0), "pageable host memory");
  const Array<int> on_first(kThreads);
  ok(cudaSetDevice(1));
  EXPECT_DEATH(output_of(shift, on_first.values, 0), "memory of device 0");
  ok(cudaSetDevice(0));
}

TEST_F(Harness, KeepsDevicesApart) {
  const Scenario scenario({.devices = 2});
  ok(cudaSetDevice(1));
  EXPECT_EQ(cudaSetDevice(2), cudaErrorInvalidDevice);
  ok(cudaSetDevice(0));
}

TEST_F(Harness, RunsStreamsOnlyAsFarAsTheHostWaits) {
  const Array<int> device(1);
  int* pinned = nullptr;
  cudaStream_t up = nullptr;
  cudaStream_t down = nullptr;
  cudaEvent_t uploaded = nullptr;
  ok(cudaMallocHost(&pinned, 2 * sizeof(int)));
  ok(cudaStreamCreateWithFlags(&up, cudaStreamNonBlocking));
  ok(cudaStreamCreateWithFlags(&down, cudaStreamNonBlocking));
  ok(cudaEventCreateWithFlags(&uploaded, cudaEventDisableTiming));
  EXPECT_EQ(holdings(), (Holdings{.device_bytes = 4, .pinned_bytes = 8, .streams = 2, .events = 1}));
  pinned[0] = pinned[1] = 1;
  ok(cudaMemcpyAsync(device.values, pinned, sizeof(int), cudaMemcpyHostToDevice, up));
  pinned[0] = 2;
  ok(cudaMemcpyAsync(pinned + 1, device.values, sizeof(int), cudaMemcpyDeviceToHost, down));
  EXPECT_EQ(pinned[1], 1) << "read before the wait";
  ok(cudaStreamSynchronize(down));
  EXPECT_EQ(pinned[1], -1) << "nothing orders the two streams";
  ok(cudaEventRecord(uploaded, up));
  ok(cudaStreamWaitEvent(down, uploaded));
  ok(cudaMemcpyAsync(pinned + 1, device.values, sizeof(int), cudaMemcpyDeviceToHost, down));
  ok(cudaStreamSynchronize(down));
  EXPECT_EQ(pinned[1], 2) << "the source changed before the copy ran";
  EXPECT_EQ(counters().waits, 2);
  EXPECT_EQ(counters().bytes_to_device, 4U);
  EXPECT_EQ(counters().bytes_to_host, 8U);
  ok(cudaEventDestroy(uploaded));
  ok(cudaStreamDestroy(up));
  ok(cudaStreamDestroy(down));
  ok(cudaFreeHost(pinned));
}

TEST_F(Harness, RefusesLaunchesPastTheLimits) {
  EXPECT_EQ(start(count, 0, 1, nullptr, true), cudaErrorInvalidConfiguration);
  EXPECT_EQ(start(count, 1, dim3(33, 32), nullptr, true), cudaErrorInvalidConfiguration);
  EXPECT_EQ(start(count, dim3(1, 65536), 1, nullptr, true), cudaErrorInvalidConfiguration);
  EXPECT_EQ(cudaGetLastError(), cudaErrorInvalidConfiguration);
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
}

TEST_F(Harness, FailsOnRequest) {
  const Scenario scenario(
      {.memory_bytes = 1024, .failing_allocation = 2, .failing_launch = 1, .crashing_launch = 2});
  const Array<int> total(1);
  void* other = nullptr;
  EXPECT_EQ(cudaMalloc(&other, 4), cudaErrorMemoryAllocation);
  EXPECT_EQ(cudaMalloc(&other, 1024), cudaErrorMemoryAllocation);
  EXPECT_EQ(start(count, 1, 1, total.values, true), cudaErrorLaunchOutOfResources);
  ok(start(count, 1, 1, total.values, true));
  EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorLaunchFailure);
  EXPECT_EQ(cudaMalloc(&other, 4), cudaErrorLaunchFailure);
}

TEST_F(Harness, ServesSeveralHostThreads) {
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int value = 0; value < 4; ++value) {
    threads.emplace_back([value] {
      for (int repeat = 0; repeat < 20; ++repeat) {
        EXPECT_THAT(output_of(broadcast, value, 64U, Barrier::block), Each(value));
      }
    });
  }
  threads.clear();
  EXPECT_EQ(counters().launches, 80);
}

TEST_F(Harness, RunsThrustOnTheStream) {
  struct Pool {
    Array<char> bytes{2048};
    char* allocate(std::ptrdiff_t /*count*/) const { return bytes.values; }
    void deallocate(char* /*block*/, std::size_t /*count*/) const {}
  } pool;
  const Array<int> keep(std::vector{0, 1, 0, 1});
  const Array<int> kept(2);
  const thrust::counting_iterator<int> zero(0);
  const int* end = thrust::copy_if(thrust::cuda::par_nosync(pool).on(nullptr), zero, zero + 4, kept.values,
                                   [flags = keep.values](int k) { return flags[k] != 0; });
  EXPECT_EQ(end - kept.values, 2);
  EXPECT_THAT(kept.read(), ElementsAre(1, 3));
}

TEST_F(Harness, HoldsProductsToTheRulesOfCublas) {
  const cuda::BlasLibrary& blas = cuda::blas_library();
  cublasHandle_t handle = nullptr;
  ASSERT_EQ(blas.create(&handle), CUBLAS_STATUS_SUCCESS);
  std::vector<std::int8_t> values(16);
  std::iota(values.begin(), values.end(), std::int8_t{-8});
  const Array<std::int8_t> bytes(values);
  const Array<int> out(4);
  const int one = 1;
  const int zero = 0;
  const auto multiply = [&](int n, int leading, cudaDataType type) {
    return blas.gemm_ex(handle, CUBLAS_OP_T, CUBLAS_OP_N, 4, n, 4, &one, bytes.values, type, leading,
                        bytes.values, type, 4, &zero, out.values, CUDA_R_32I, 4, CUBLAS_COMPUTE_32I,
                        CUBLAS_GEMM_DEFAULT);
  };
  EXPECT_EQ(multiply(1, 4, CUDA_R_8I), CUBLAS_STATUS_SUCCESS);
  EXPECT_THAT(out.read(), ElementsAre(174, 70, -34, -138));
  EXPECT_EQ(multiply(1, 3, CUDA_R_8I), CUBLAS_STATUS_INVALID_VALUE);
  EXPECT_EQ(multiply(1, 5, CUDA_R_8I), CUBLAS_STATUS_NOT_SUPPORTED);
  EXPECT_EQ(multiply(1, 4, CUDA_R_8U), CUBLAS_STATUS_NOT_SUPPORTED);
  EXPECT_DEATH(multiply(2, 4, CUDA_R_8I), "matrix C");
  EXPECT_EQ(blas.destroy(handle), CUBLAS_STATUS_SUCCESS);
}

}  // namespace
}  // namespace softmargin::harness
