#include "engine/operations/written_metadata.hpp"

#include "engine/operations/xmp.hpp"
#include "kernels/jpeg/syntax/embedded.hpp"
#include "kernels/jpeg/syntax/exif.hpp"
#include "kernels/jpeg/syntax/iptc.hpp"

namespace cudaimage {

jpeg::Metadata written_metadata(MetadataChoice choice, jpeg::Metadata picture, const jpeg::Metadata& file,
                                int width, int height) {
  const bool is_worth_a_search = choice != MetadataChoice::Picture || !picture.derivation.is_whole;
  if (is_worth_a_search && jpeg::holds_picture_file(picture.icc_profile)) picture.icc_profile.clear();
  if (choice == MetadataChoice::Picture) return picture;
  if (choice == MetadataChoice::Rights) {
    picture.exif = jpeg::exif_rights(file.exif);
    picture.iptc = jpeg::iptc_rights(file.iptc);
    picture.xmp = xmp_rights(file.xmp);
    return picture;
  }
  picture.density_unit = file.density_unit;
  picture.density = file.density;
  picture.exif = file.exif;
  picture.iptc = file.iptc;
  picture.xmp = file.xmp;
  picture.xmp = corrected_xmp(picture, width, height);
  return picture;
}

}  // namespace cudaimage
