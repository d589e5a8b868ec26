// Our own GstMemory. It travels under plain caps, and holds a DeviceFrame for our elements. Anyone else
// maps it, which waits and downloads once, into GStreamer's default layout.
#pragma once

#include "plugin/gst/references.hpp"
#include "plugin/runtime/device_frame.hpp"

namespace cudaimage::plugin {

BufferPtr buffer_around(DeviceFrame frame);

// A buffer in system memory, which holds the frame once the stream has done its work. Needs the context.
BufferPtr start_download(const DeviceFrame& frame, StreamLease& lease);

// The frame in `buffer`, if that is exactly one of ours, on `device`, in `host_layout`, and no one has
// written to its host copy. Else null.
const DeviceFrame* device_frame_in(GstBuffer* buffer, const DevicePtr& device,
                                   const ImageLayout& host_layout);

// For an element that will not go on with the frame at once: starts the work that the last one left to it.
void submit_work_on(GstBuffer* buffer);

// For a buffer in which device_frame_in() has found a frame: work that reads it may outlast the buffer.
void note_reader(GstBuffer* buffer);

// The pixels of that frame, if the caller has the only reference and no element has read them. Else null.
PooledBuffer overwritable_pixels(GstBuffer* buffer, const DevicePtr& device, const ImageLayout& host_layout);

// The pixels from which the frame in `buffer` is being made, if they suit a frame of `layout` and only
// `stream` still uses them. Its later work may overwrite them, so a chain of filters takes two frames'
// memory.
PooledBuffer spent_pixels(GstBuffer* buffer, const Stream& stream, const ImageLayout& layout);

}  // namespace cudaimage::plugin
