// What the encoder writes besides the pixels.
#pragma once

#include <gst/gst.h>

#include <string>
#include <vector>

#include "cudaimage/options.hpp"
#include "kernels/jpeg/syntax/metadata.hpp"

namespace cudaimage::plugin {

// The profile file that was last asked for. `lcms` does not read its own again for each frame either.
class ProfileFile {
 public:
  // Empty if it cannot be read.
  const std::vector<uint8_t>& read(const std::string& path);

 private:
  std::string path_;
  std::vector<uint8_t> bytes_;
};

// `stream` has what the caps and the tags say, and the frame brings what its file said. Runs on the streaming
// thread.
jpeg::Metadata metadata_to_write(MetadataChoice choice, jpeg::Metadata stream, GstBuffer* frame,
                                 GstPad* sink_pad, ProfileFile& profile_file, int width, int height);

}  // namespace cudaimage::plugin
