#!/usr/bin/env bash
# Records a network camera's multipart MJPEG, denoised and halved, until Ctrl-C or until the camera hangs up.
set -euo pipefail
url=${1:?usage: http-camera.sh URL OUT.mkv}
output=${2:?the output file is missing}

# The stream has no timestamps, so frames are stamped as they arrive.
exec gst-launch-1.0 -e souphttpsrc "location=$url" is-live=true do-timestamp=true ! multipartdemux ! image/jpeg \
  ! cudajpegdec ! cudamedian replace=specks ! cudabilateral strength=auto history=8 \
  ! cudadownscale factor=2 keep-size=true ! cudajpegenc \
  ! matroskamux ! filesink "location=$output"
