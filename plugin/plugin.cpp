#include "plugin/elements/elements.hpp"

#define PACKAGE "gst-cudaimage"

namespace cudaimage::plugin {
namespace {

// Nothing here touches CUDA, so the elements register on a machine without a driver.
gboolean add_elements(GstPlugin* plugin) {
  bool added = add_cudajpegdec(plugin);
  added &= add_cudajpegenc(plugin);
  added &= add_cudamask(plugin);
  added &= add_cudamedian(plugin);
  added &= add_cudamotion(plugin);
  added &= add_cudabilateral(plugin);
  added &= add_cudajointbilateral(plugin);
  added &= add_cudadownscale(plugin);
  added &= add_cudatensor(plugin);
  return added;
}

}  // namespace
}  // namespace cudaimage::plugin

GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, cudaimage, "JPEG coding and image filters on CUDA",
                  cudaimage::plugin::add_elements, CUDAIMAGE_VERSION, "MIT/X11", PACKAGE, CUDAIMAGE_ORIGIN)
