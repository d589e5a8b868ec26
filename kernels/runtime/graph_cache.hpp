#pragma once

#include <list>

#include "kernels/runtime/kernel_call.hpp"

namespace cudaimage {

// CUDA graphs for the sequences of kernels that recur on one stream. A launch updates only the nodes whose
// shape or arguments differ from the last time.
//
// A graph is built node by node, since a stream capture fails, and makes the other call fail, when any thread
// of the application synchronises the context meanwhile.
class GraphCache {
 public:
  // Returns false, with nothing done, if the calls are too few or have not recurred yet.
  bool launch(std::span<KernelCall> calls, cudaStream_t stream);

 private:
  struct Graph {
    Graph() = default;
    Graph(const Graph&) = delete;
    Graph& operator=(const Graph&) = delete;
    ~Graph();

    std::vector<const void*> kernels;
    int uses = 0;
    std::vector<KernelCall> calls;
    std::vector<cudaGraphNode_t> nodes;
    cudaGraph_t handle = nullptr;
    cudaGraphExec_t executable = nullptr;
  };

  Graph& entry_for(std::span<const KernelCall> calls);
  void build(Graph& graph, std::span<KernelCall> calls);
  cudaKernelNodeParams node_parameters(KernelCall& call);

  std::list<Graph> graphs_;  // the last one used comes first
  std::vector<void*> pointers_;
};

}  // namespace cudaimage
