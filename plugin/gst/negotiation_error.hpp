#pragma once

#include <stdexcept>

namespace cudaimage::plugin {

// Caps or settings that cannot work together. what() says why.
class NegotiationError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace cudaimage::plugin
