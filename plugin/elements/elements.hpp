#pragma once

#include <gst/gst.h>

namespace cudaimage::plugin {

bool add_cudajpegdec(GstPlugin* plugin);
bool add_cudajpegenc(GstPlugin* plugin);
bool add_cudamask(GstPlugin* plugin);
bool add_cudamedian(GstPlugin* plugin);
bool add_cudamotion(GstPlugin* plugin);
bool add_cudabilateral(GstPlugin* plugin);
bool add_cudajointbilateral(GstPlugin* plugin);
bool add_cudadownscale(GstPlugin* plugin);
bool add_cudatensor(GstPlugin* plugin);

}  // namespace cudaimage::plugin
