#!/usr/bin/env bash
# Records a USB camera's MJPEG, denoised and halved, until Ctrl-C. A recorded MJPEG file can stand in for it.
set -euo pipefail
camera=${1:?usage: usb-camera.sh /dev/videoN OUT.mkv}
output=${2:?the output file is missing}

source=(v4l2src "device=$camera" ! image/jpeg)
[ ! -f "$camera" ] || source=(filesrc "location=$camera" ! "image/jpeg,framerate=30/1")

# -e turns Ctrl-C into an end of stream, so that the file gets its index.
exec gst-launch-1.0 -e "${source[@]}" \
  ! cudajpegdec ! cudamedian replace=specks ! cudabilateral strength=auto history=8 \
  ! cudadownscale factor=2 keep-size=true ! cudajpegenc \
  ! matroskamux ! filesink "location=$output"
