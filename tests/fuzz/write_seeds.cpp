// usage: write-seeds FOLDER. Writes each fuzzer's first inputs to FOLDER/NAME.
#include <string>

#include "kernels/jpeg/syntax/markers.hpp"
#include "tests/kernels/decode/files.hpp"

using namespace cudaimage;
using namespace cudaimage::test;
using namespace std::string_literals;

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  int count = 0;
  const auto write = [&](const char* fuzzer, const Bytes& bytes) {
    const std::filesystem::path folder = std::filesystem::path(argv[1]) / fuzzer;
    std::filesystem::create_directories(folder);
    write_file(folder / ("seed-" + std::to_string(count++)), bytes);
  };

  const std::string exifs[] = {"II*\0\10\0\0\0\1\0\x12\1\3\0\1\0\0\0\6\0\0\0"s,
                               "MM\0*\0\0\0\10\0\1\1\x12\0\3\0\0\0\1\0\3\0\0"s};
  for (const std::string& exif : exifs) write("exif", text_bytes("Exif\0\0"s + exif));

  const std::pair<uint8_t, std::string> segments[] = {
      {marker::kApp0, "AVI1\1\0\0\0\0\0\0\0\0\0"s},
      {marker::kApp1, "Exif\0\0"s + exifs[0]},
      {marker::kApp1,
       "http://ns.adobe.com/xap/1.0/\0<Container:Item Item:Mime=\"image/jpeg\" Item:Semantic=\"GainMap\"/>"s},
      {marker::kApp2, "ICC_PROFILE\0\1\1profile"s},
      {marker::kApp2, "MPF\0II*\0\10\0\0\0\1\0\2\xB0\7\0\40\0\0\0\32\0\0\0\0\0\0\0"s + std::string(32, '\1')},
      {marker::kCom, "CS=ITU601"},
  };
  Random random(1);
  Bytes previous;
  for (int index = 0; index < 90; ++index) {
    const int longest = index % 10 == 0 ? 100 : 40;
    const int width = random_int(random, 1, longest), height = random_int(random, 1, longest);
    const Bytes file = random_file_of_any_kind(random, width, height);
    const auto& [code, payload] = segments[index % std::size(segments)];
    const Bytes annotated = with_segment(file, code, payload);
    write("kernels", file);
    write("header", annotated);
    write("framer", inserted(annotated, annotated.size(), previous));
    previous = file;
  }
}
