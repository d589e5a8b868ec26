#pragma once

#include "plugin/gst/cuda_library.hpp"
#include "tests/elements/pipeline.hpp"

namespace cudaimage::test {

using ContextPtr = plugin::ObjectPtr<GstCudaContext>;

inline ContextPtr context_of(const Pipeline& pipeline, const char* name) {
  const plugin::QueryPtr query(gst_query_new_context(GST_CUDA_CONTEXT_TYPE));
  GstContext* answer = nullptr;
  if (gst_pad_query(pipeline.pad(name, "src"), query.get())) gst_query_parse_context(query.get(), &answer);
  GstCudaContext* context = nullptr;
  if (answer)
    gst_structure_get(gst_context_get_structure(answer), GST_CUDA_CONTEXT_TYPE, GST_TYPE_CUDA_CONTEXT,
                      &context, nullptr);
  return ContextPtr(context);
}

}  // namespace cudaimage::test
