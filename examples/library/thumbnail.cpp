// Writes an upright thumbnail of a JPEG photo, on a GPU if there is one.
//
//   c++ -std=c++20 thumbnail.cpp $(pkg-config --cflags --libs cudaimage) -o thumbnail
//   ./thumbnail IN OUT
#include <cudaimage/cudaimage.hpp>
#include <fstream>
#include <iostream>

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: thumbnail IN OUT\n";
    return 2;
  }
  try {
    using namespace cudaimage;
    const Device device;
    const Image photo = device.decode(File::at(argv[1]), {.auto_orient = true});
    const Image small =
        resize(photo, {.width = 512, .height = 512, .fit = Fit::Contain, .method = ScaleMethod::Lanczos});
    const std::vector<std::byte> jpeg = encode(small, {.quality = 85});
    if (!photo.damage().empty()) std::cerr << argv[1] << " is damaged: " << photo.damage() << "\n";

    std::ofstream output(argv[2], std::ios::binary);
    if (output.write(reinterpret_cast<const char*>(jpeg.data()), std::ssize(jpeg)).flush()) return 0;
    std::cerr << argv[2] << " cannot be written\n";
  } catch (const std::exception& error) {
    std::cerr << argv[1] << ": " << error.what() << "\n";
  }
  return 1;
}
