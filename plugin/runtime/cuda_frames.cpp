#include "plugin/runtime/cuda_frames.hpp"

#include "plugin/gst/cuda_library.hpp"
#include "plugin/runtime/context_search.hpp"

namespace cudaimage::plugin {
namespace {

// While the memory is lent, its users have the pool's reference.
struct Loan {
  PooledBuffer buffer;
  std::weak_ptr<Quarantine> quarantine;
};

G_DEFINE_QUARK(CudaImageLoan, loan)

// Stock elements may let go of a frame while a kernel of theirs still reads it.
gboolean on_last_unref(GstMiniObject* memory) {
  const std::unique_ptr<Loan> loan(static_cast<Loan*>(gst_mini_object_steal_qdata(memory, loan_quark())));
  if (!loan) return TRUE;
  gst_mini_object_ref(memory);
  if (const auto quarantine = loan->quarantine.lock()) quarantine->add(std::move(loan->buffer));
  return FALSE;
}

}  // namespace

BufferPtr take_cuda_frame(SharedDevice& device, const ImageLayout& shape) {
  constexpr int kSideBits = 28;
  const uint64_t key =
      (static_cast<uint64_t>(shape.format) << kSideBits | shape.width) << kSideBits | shape.height;
  const std::shared_ptr<Quarantine>& quarantine = device.quarantine(Quarantine::DefaultStream);
  quarantine->release();
  PooledBuffer buffer = device.pool().take_foreign(key, [&] {
    GstMemory* fresh = new_cuda_memory(gst_context_of(device.context()), shape);
    fresh->mini_object.dispose = on_last_unref;
    return Buffer(fresh, fresh->maxsize,
                  [](void* memory) { gst_memory_unref(static_cast<GstMemory*>(memory)); });
  });
  auto* memory = buffer->as<GstMemory>();
  gst_mini_object_set_qdata(&memory->mini_object, loan_quark(), new Loan{std::move(buffer), quarantine},
                            nullptr);
  return buffer_around_cuda_memory(memory);
}

}  // namespace cudaimage::plugin
