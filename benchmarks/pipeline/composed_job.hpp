// The main job as a program would compose it from nvJPEG and NPP.
#pragma once

#include "benchmarks/bench.hpp"

namespace cudaimage::bench {

// Makes the fastest of several arrangements the row's peer, if both libraries are there. `clip` holds 4:2:0
// files of one size. Throws if the result is not close to the plugin's.
//
// The peer is spared some work: its files are in memory already, its results stay in pinned memory, and its
// median takes what lies beside a plane as the border. NPP's bilateral window is square, and ours round.
void add_composed_job(Row& row, const std::vector<test::Bytes>& clip);

}  // namespace cudaimage::bench
