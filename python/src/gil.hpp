#pragma once

#include <Python.h>

namespace cudaimage::python {

// Lets other threads run Python. A daemon thread that comes back while Python ends stays here for good.
class WithoutGil {
 public:
  WithoutGil() = default;
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil();

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};

}  // namespace cudaimage::python
