// Times Gloo's own collectives over TCP. peers.py starts one process a rank:
//   gloo_driver RANK NUM_RANKS ADDRESS EMPTY_FOLDER ARGUMENTS...

#include <gloo/allgather.h>
#include <gloo/allreduce.h>
#include <gloo/alltoall.h>
#include <gloo/barrier.h>
#include <gloo/math.h>
#include <gloo/reduce_scatter.h>
#include <gloo/rendezvous/context.h>
#include <gloo/rendezvous/file_store.h>
#include <gloo/transport/tcp/device.h>

#include <stdexcept>

#include "bench/driver.h"

namespace xla_like::bench {
namespace {

using Reducer = void (*)(void*, const void*, const void*, size_t);

class GlooLibrary final : public Library {
 public:
  explicit GlooLibrary(std::shared_ptr<gloo::Context> context) : context_(std::move(context)) {}

  std::function<void()> Prepare(const Problem& problem, std::byte* input,
                                std::byte* output) override {
    auto* const in = reinterpret_cast<float*>(input);
    auto* const out = reinterpret_cast<float*>(output);
    const size_t in_count = problem.input_bytes / sizeof(float);
    const size_t out_count = problem.output_bytes / sizeof(float);
    const auto with_buffers = [&]<typename Options>(std::shared_ptr<Options> options) {
      options->setInput(in, in_count);
      options->setOutput(out, out_count);
      return options;
    };
    switch (problem.op) {
      case Op::kAllReduce: {
        const auto options = with_buffers(std::make_shared<gloo::AllreduceOptions>(context_));
        options->setReduceFunction(Reducer(gloo::sum<float>));
        return [options] { gloo::allreduce(*options); };
      }
      case Op::kAllGather:
        return [options = with_buffers(std::make_shared<gloo::AllgatherOptions>(context_))] {
          gloo::allgather(*options);
        };
      case Op::kAllToAll:
        return [options = with_buffers(std::make_shared<gloo::AlltoallOptions>(context_))] {
          gloo::alltoall(*options);
        };
      case Op::kReduceScatter: {
        const auto algorithm = std::make_shared<gloo::ReduceScatterHalvingDoubling<float>>(
            context_, std::vector{in}, in_count, std::vector<int>(problem.num_ranks, out_count));
        return [algorithm] { algorithm->run(); };
      }
      default:
        throw std::invalid_argument("this driver does not time that operation");
    }
  }

  bool LeavesResultInInput(Op op) const override { return op == Op::kReduceScatter; }

  void Barrier() override {
    gloo::BarrierOptions options(context_);
    gloo::barrier(options);
  }

  void MaxOverRanks(std::span<double> values) override {
    gloo::AllreduceOptions options(context_);
    options.setOutput(values.data(), values.size());
    options.setReduceFunction(Reducer(gloo::max<double>));
    gloo::allreduce(options);
  }

 private:
  std::shared_ptr<gloo::Context> context_;
};

}  // namespace
}  // namespace xla_like::bench

int main(int argc, char** argv) {
  const int rank = std::stoi(argv[1]);
  const int num_ranks = std::stoi(argv[2]);
  gloo::rendezvous::FileStore store(argv[4]);
  auto device = gloo::transport::tcp::CreateDevice(argv[3]);
  const auto context = std::make_shared<gloo::rendezvous::Context>(rank, num_ranks);
  context->connectFullMesh(store, device);
  xla_like::bench::GlooLibrary library(context);
  MeasureCells(library, rank, num_ranks, {argv + 5, argv + argc});
  library.Barrier();
  return 0;
}
