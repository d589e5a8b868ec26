#include "kernels/jpeg/libjpeg.hpp"

#include <algorithm>
#include <new>

#include <jerror.h>

#include "kernels/runtime/interruption.hpp"

namespace cudaimage::jpeg {

template <class Info>
Libjpeg<Info>::Libjpeg() {
  info_.err = jpeg_std_error(&errors_);
  errors_.error_exit = jump_to_landing;
  errors_.emit_message = collect_warning;
  if constexpr (std::is_same_v<Info, jpeg_compress_struct>) {
    call(jpeg_CreateCompress, JPEG_LIB_VERSION, sizeof(Info));
  } else {
    call(jpeg_CreateDecompress, JPEG_LIB_VERSION, sizeof(Info));
  }
  progress_.progress_monitor = [](j_common_ptr info) {
    if (Interruption::is_wanted()) ERREXIT(info, JERR_CANT_SUSPEND);
  };
  info_.progress = &progress_;
}

template <class Info>
Libjpeg<Info>::~Libjpeg() {
  jpeg_destroy(reinterpret_cast<j_common_ptr>(&info_));
}

template <class Info>
void Libjpeg<Info>::jump_to_landing(j_common_ptr info) {
  std::longjmp(static_cast<ErrorManager*>(info->err)->landing, 1);
}

template <class Info>
void Libjpeg<Info>::collect_warning(j_common_ptr info, int level) noexcept {
  if (level >= 0) return;  // a trace message
  auto& errors = *static_cast<ErrorManager*>(info->err);
  ++errors.num_warnings;
  if (std::ranges::count(errors.warnings, errors.msg_code) > 0) return;
  try {
    errors.warnings.push_back(errors.msg_code);
  } catch (const std::bad_alloc&) {
    return;  // no exception may cross libjpeg; num_warnings still counts it
  }
}

template <class Info>
void Libjpeg<Info>::throw_last_error() {
  const auto common = reinterpret_cast<j_common_ptr>(&info_);
  char message[JMSG_LENGTH_MAX];
  errors_.format_message(common, message);
  jpeg_abort(common);  // leaves the object ready for the next picture
  if (errors_.msg_code == JERR_CANT_SUSPEND) throw Interrupted();
  throw LibjpegError(errors_.msg_code, message);
}

template class Libjpeg<jpeg_compress_struct>;
template class Libjpeg<jpeg_decompress_struct>;

}  // namespace cudaimage::jpeg
