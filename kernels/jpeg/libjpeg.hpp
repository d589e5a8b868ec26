// Scoped libjpeg-turbo objects: errors become exceptions, and warnings are collected instead of printed.
#pragma once

#include <csetjmp>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

#include <jpeglib.h>

namespace cudaimage::jpeg {

class LibjpegError : public std::runtime_error {
 public:
  LibjpegError(int code, const char* message) : std::runtime_error(message), code_(code) {}
  int code() const { return code_; }  // a JERR_ value of <jerror.h>

 private:
  int code_;
};

// `Info` is jpeg_compress_struct or jpeg_decompress_struct.
template <class Info>
class Libjpeg {
 public:
  Libjpeg();
  ~Libjpeg();
  Libjpeg(const Libjpeg&) = delete;
  Libjpeg& operator=(const Libjpeg&) = delete;

  Info* operator->() { return &info_; }
  Info& operator*() { return info_; }

  // Calls function(&info, arguments...), as in call(jpeg_read_header, TRUE); the function may also take a
  // j_common_ptr. Every libjpeg call goes through here. libjpeg reports errors by a jump, which skips
  // destructors: so it crosses libjpeg's own frames only, and becomes a LibjpegError or Interrupted here.
  template <class Result, class Pointer, class... Parameters>
  Result call(Result (*function)(Pointer, Parameters...), std::type_identity_t<Parameters>... arguments) {
    static_assert(std::is_same_v<Pointer, Info*> || std::is_same_v<Pointer, j_common_ptr>);
    if (setjmp(errors_.landing)) throw_last_error();
    return function(reinterpret_cast<Pointer>(&info_), arguments...);
  }

  // The JWRN_ values of <jerror.h> that were raised, each once, in order.
  const std::vector<int>& warnings() const { return errors_.warnings; }

 private:
  struct ErrorManager : jpeg_error_mgr {
    std::jmp_buf landing;
    std::vector<int> warnings;
  };

  [[noreturn]] static void jump_to_landing(j_common_ptr info);
  static void collect_warning(j_common_ptr info, int level) noexcept;
  [[noreturn]] void throw_last_error();

  ErrorManager errors_{};
  jpeg_progress_mgr progress_{};
  Info info_{};
};

using Compressor = Libjpeg<jpeg_compress_struct>;
using Decompressor = Libjpeg<jpeg_decompress_struct>;

}  // namespace cudaimage::jpeg
