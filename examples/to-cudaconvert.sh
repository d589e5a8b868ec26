#!/usr/bin/env bash
# Hands decoded frames to GStreamer's own cudaconvert as CUDAMemory, and saves them as raw BGRA.
set -euo pipefail
input=${1:?usage: to-cudaconvert.sh CLIP.mjpeg OUT.bgra}
output=${2:?the output file is missing}

exec gst-launch-1.0 filesrc "location=$input" ! cudajpegdec ! "video/x-raw(memory:CUDAMemory),format=NV12" \
  ! cudaconvert ! "video/x-raw(memory:CUDAMemory),format=BGRA" \
  ! cudadownload ! video/x-raw ! filesink "location=$output"
