#pragma once

namespace cudaimage {

// Area is the exact mean, halves rounded up. At 8 bits the three filters give Pillow's pixels; at 16 bits
// they neither round nor clip between the two directions. All but Nearest weigh colours by alpha.
enum class ScaleMethod { Area, Bilinear, Bicubic, Lanczos, Nearest };

}  // namespace cudaimage
