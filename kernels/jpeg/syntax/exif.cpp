#include "kernels/jpeg/syntax/exif.hpp"

#include <libexif/exif-data.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <string_view>

#include "kernels/jpeg/syntax/embedded.hpp"
#include "kernels/jpeg/syntax/tiff.hpp"

namespace cudaimage::jpeg {
namespace {

constexpr size_t kNameBytes = 6;  // "Exif" and two zeros
constexpr uint32_t kSrgb = 1, kAdobeRgb = 2, kUncalibrated = 0xFFFF;

class Exif {
 public:
  explicit Exif(ByteSpan bytes) {
    if (!data_) throw std::bad_alloc();
    exif_data_unset_option(data_.get(), EXIF_DATA_OPTION_FOLLOW_SPECIFICATION);
    exif_data_unset_option(data_.get(), EXIF_DATA_OPTION_IGNORE_UNKNOWN_TAGS);
    if (bytes.size() <= kNameBytes) return;
    std::vector<uint8_t> copy(bytes.begin(), bytes.end());
    copy[kNameBytes - 1] = 0;  // some cameras write 0xFF here, which libexif refuses
    exif_data_load_data(data_.get(), copy.data(), copy.size());
  }

  ExifEntry* find(ExifIfd directory, int tag) const {
    return exif_content_get_entry(data_->ifd[directory], static_cast<ExifTag>(tag));
  }

  std::optional<uint32_t> number(ExifIfd directory, int tag) const {
    const ExifEntry* entry = find(directory, tag);
    if (entry && entry->format == EXIF_FORMAT_SHORT && entry->size >= 2)
      return exif_get_short(entry->data, order());
    if (entry && entry->format == EXIF_FORMAT_LONG && entry->size >= 4)
      return exif_get_long(entry->data, order());
    return std::nullopt;
  }

  std::optional<double> fraction(ExifIfd directory, int tag) const {
    const ExifEntry* entry = find(directory, tag);
    if (!entry || entry->format != EXIF_FORMAT_RATIONAL || entry->size < sizeof(ExifRational))
      return std::nullopt;
    const ExifRational value = exif_get_rational(entry->data, order());
    return value.denominator == 0 ? std::nullopt : std::optional(1.0 * value.numerator / value.denominator);
  }

  // The entry is a fraction already.
  void correct_fraction(ExifIfd directory, int tag, double value) {
    exif_set_rational(find(directory, tag)->data, order(), {thousandths(value), 1000});
  }

  std::string_view text(ExifIfd directory, int tag) const {
    const ExifEntry* entry = find(directory, tag);
    return entry && entry->data ? std::string_view(reinterpret_cast<const char*>(entry->data), entry->size)
                                : "";
  }

  void remove(ExifIfd directory, int tag) {
    while (ExifEntry* entry = find(directory, tag)) exif_content_remove_entry(data_->ifd[directory], entry);
  }

  void remove_if(bool (*is_unwanted)(const ExifEntry&)) {
    for (ExifContent* directory : data_->ifd) {
      for (unsigned index = directory->count; index-- > 0;) {
        if (is_unwanted(*directory->entries[index]))
          exif_content_remove_entry(directory, directory->entries[index]);
      }
    }
  }

  // `tag` is one that libexif makes a short or a long.
  void set(ExifIfd directory, ExifTag tag, int value) {
    remove(directory, tag);
    const std::unique_ptr<ExifEntry, decltype(&exif_entry_unref)> entry(exif_entry_new(), exif_entry_unref);
    if (!entry) throw std::bad_alloc();
    entry->tag = tag;
    exif_content_add_entry(data_->ifd[directory], entry.get());
    exif_entry_initialize(entry.get(), tag);
    if (!entry->data) throw std::bad_alloc();
    if (entry->format == EXIF_FORMAT_SHORT) exif_set_short(entry->data, order(), value);
    if (entry->format == EXIF_FORMAT_LONG) exif_set_long(entry->data, order(), value);
  }

  void correct(ExifIfd directory, ExifTag tag, int value) {
    if (find(directory, tag)) set(directory, tag, value);
  }

  bool is_empty() const {
    return std::ranges::all_of(data_->ifd,
                               [](const ExifContent* directory) { return directory->count == 0; });
  }

  bool knows_maker_note() const { return exif_data_get_mnote_data(data_.get()) != nullptr; }

  void keep_maker_note_as_it_is() {
    exif_data_set_option(data_.get(), EXIF_DATA_OPTION_DONT_CHANGE_MAKER_NOTE);
  }

  void remove_thumbnail() {
    ExifContent* directory = data_->ifd[EXIF_IFD_1];
    while (directory->count > 0) exif_content_remove_entry(directory, directory->entries[0]);
    data_->size = 0;
  }

  std::vector<uint8_t> save() const {
    uint8_t* bytes = nullptr;
    unsigned size = 0;
    exif_data_save_data(data_.get(), &bytes, &size);
    const std::unique_ptr<uint8_t, decltype(&std::free)> owner(bytes, std::free);
    return {bytes, bytes + size};
  }

 private:
  ExifByteOrder order() const { return exif_data_get_byte_order(data_.get()); }

  std::unique_ptr<ExifData, decltype(&exif_data_unref)> data_{exif_data_new(), exif_data_unref};
};

// DCF 2.0 marks Adobe RGB as uncalibrated, with its own interoperability index.
bool says_adobe_rgb(const Exif& exif) {
  const std::optional<uint32_t> space = exif.number(EXIF_IFD_EXIF, EXIF_TAG_COLOR_SPACE);
  return space == kAdobeRgb ||
         (space == kUncalibrated &&
          exif.text(EXIF_IFD_INTEROPERABILITY, EXIF_TAG_INTEROPERABILITY_INDEX).starts_with("R03"));
}

ExifFacts orientation_in(const Exif& exif, ByteSpan bytes) {
  if (!exif.find(EXIF_IFD_0, EXIF_TAG_ORIENTATION))
    return {std::nullopt, !TiffDirectory(bytes.subspan(std::min(kNameBytes, bytes.size()))).whole()};
  const std::optional<uint32_t> value = exif.number(EXIF_IFD_0, EXIF_TAG_ORIENTATION);
  if (!value || *value > static_cast<uint32_t>(Orientation::Rotate270)) return {std::nullopt, true};
  // Cameras without a tilt sensor write 0.
  return {*value == 0 ? Orientation::Upright : static_cast<Orientation>(*value)};
}

bool may_be_a_picture(const ExifEntry& entry) {
  const ByteSpan value(entry.data, entry.data ? entry.size : 0);
  if (entry.tag == EXIF_TAG_MAKER_NOTE) return holds_picture_file(value);
  const bool is_text = entry.format == EXIF_FORMAT_ASCII || entry.tag == EXIF_TAG_USER_COMMENT ||
                       (entry.tag >= EXIF_TAG_XP_TITLE && entry.tag <= EXIF_TAG_XP_SUBJECT);
  return holds_encoded_data(value) || (!is_text && value.size() > kMostOpaqueBytes);
}

void remove_other_pictures(Exif& exif, const Derivation& derivation) {
  exif.remove_thumbnail();
  exif.remove_if(may_be_a_picture);
  // Most makers' notes point into the old segment, and survive a move only if libexif rewrites them. Apple's
  // points into itself, and libexif would write nothing of it.
  const bool is_apples = exif.text(EXIF_IFD_EXIF, EXIF_TAG_MAKER_NOTE).starts_with("Apple iOS");
  if (is_apples) exif.keep_maker_note_as_it_is();
  // A note can hold bare pixels, such as the light meter's.
  if (!(is_apples || exif.knows_maker_note()) || !derivation.is_whole)
    exif.remove(EXIF_IFD_EXIF, EXIF_TAG_MAKER_NOTE);
}

void correct_resolution(Exif& exif, ExifIfd directory, ExifTag across, ExifTag down,
                        const Derivation& derivation) {
  const std::optional<double> x = exif.fraction(directory, across), y = exif.fraction(directory, down);
  const std::optional<Point> corrected = x && y ? derivation.resolution({*x, *y}) : std::nullopt;
  if (!corrected) {
    for (const ExifTag tag : {across, down}) exif.remove(directory, tag);
  } else if (*corrected != Point{*x, *y}) {
    exif.correct_fraction(directory, across, corrected->x);
    exif.correct_fraction(directory, down, corrected->y);
  }
}

void remove_what_describes_the_old_picture(Exif& exif, bool has_profile) {
  for (const int tag : {EXIF_TAG_SUBJECT_AREA, EXIF_TAG_SUBJECT_LOCATION, EXIF_TAG_COMPRESSED_BITS_PER_PIXEL})
    exif.remove(EXIF_IFD_EXIF, tag);
  for (const int tag : {EXIF_TAG_YCBCR_SUB_SAMPLING, EXIF_TAG_YCBCR_POSITIONING})
    exif.remove(EXIF_IFD_0, tag);
  if (has_profile) return;
  if (says_adobe_rgb(exif)) exif.remove(EXIF_IFD_INTEROPERABILITY, EXIF_TAG_INTEROPERABILITY_INDEX);
  exif.correct(EXIF_IFD_EXIF, EXIF_TAG_COLOR_SPACE, kSrgb);
  exif.remove(EXIF_IFD_EXIF, EXIF_TAG_GAMMA);
  for (const int tag : {EXIF_TAG_WHITE_POINT, EXIF_TAG_PRIMARY_CHROMATICITIES}) exif.remove(EXIF_IFD_0, tag);
}

}  // namespace

ExifFacts read_exif(ByteSpan bytes) {
  const Exif exif(bytes);
  ExifFacts facts = orientation_in(exif, bytes);
  facts.adobe_rgb = says_adobe_rgb(exif);
  return facts;
}

std::vector<uint8_t> exif_rights(ByteSpan bytes) {
  Exif exif(bytes);
  exif.remove_thumbnail();
  exif.remove_if([](const ExifEntry& entry) {
    return entry.tag != EXIF_TAG_ARTIST && entry.tag != EXIF_TAG_COPYRIGHT && entry.tag != EXIF_TAG_XP_AUTHOR;
  });
  return exif.is_empty() ? std::vector<uint8_t>() : exif.save();
}

std::vector<uint8_t> write_exif(const Metadata& metadata, int width, int height) {
  constexpr size_t kMostPayloadBytes = 65533;
  if (metadata.exif.empty() && metadata.orientation == Orientation::Upright) return {};
  Exif exif(metadata.exif);
  remove_other_pictures(exif, metadata.derivation);
  correct_resolution(exif, EXIF_IFD_0, EXIF_TAG_X_RESOLUTION, EXIF_TAG_Y_RESOLUTION, metadata.derivation);
  correct_resolution(exif, EXIF_IFD_EXIF, EXIF_TAG_FOCAL_PLANE_X_RESOLUTION,
                     EXIF_TAG_FOCAL_PLANE_Y_RESOLUTION, metadata.derivation);
  remove_what_describes_the_old_picture(exif, !metadata.icc_profile.empty());
  exif.set(EXIF_IFD_0, EXIF_TAG_ORIENTATION, static_cast<int>(metadata.orientation));
  exif.correct(EXIF_IFD_0, EXIF_TAG_IMAGE_WIDTH, width);
  exif.correct(EXIF_IFD_0, EXIF_TAG_IMAGE_LENGTH, height);
  exif.correct(EXIF_IFD_EXIF, EXIF_TAG_PIXEL_X_DIMENSION, width);
  exif.correct(EXIF_IFD_EXIF, EXIF_TAG_PIXEL_Y_DIMENSION, height);
  std::vector<uint8_t> bytes = exif.save();
  if (bytes.size() <= kMostPayloadBytes) return bytes;
  exif.remove(EXIF_IFD_EXIF, EXIF_TAG_MAKER_NOTE);
  bytes = exif.save();
  return bytes.size() <= kMostPayloadBytes ? bytes
                                           : write_exif({.orientation = metadata.orientation}, width, height);
}

}  // namespace cudaimage::jpeg
