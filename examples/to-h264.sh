#!/usr/bin/env bash
# Denoises MJPEG and hands it to GStreamer's own nvh264enc as CUDAMemory. The GPU needs an NVENC unit.
set -euo pipefail
input=${1:?usage: to-h264.sh CLIP.mjpeg OUT.mkv}
output=${2:?the output file is missing}

exec gst-launch-1.0 filesrc "location=$input" ! image/jpeg,framerate=30/1 \
  ! cudajpegdec ! cudadownscale factor=1 keep-size=true \
  ! cudamedian replace=specks ! cudabilateral strength=auto history=8 \
  ! "video/x-raw(memory:CUDAMemory),format=NV12" \
  ! nvh264enc ! h264parse ! matroskamux ! filesink "location=$output"
