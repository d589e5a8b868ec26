// The byte that follows 0xFF in each marker (ITU-T T.81, table B.1).
#pragma once

#include <cstddef>
#include <cstdint>

namespace cudaimage::jpeg::marker {

inline constexpr size_t kBytes = 2;  // the prefix and the code
inline constexpr uint8_t kPrefix = 0xFF;
inline constexpr uint8_t kStuffing = 0x00;  // after 0xFF in a scan: the 0xFF is data

inline constexpr uint8_t kTem = 0x01;
inline constexpr uint8_t kSof0 = 0xC0;  // baseline
inline constexpr uint8_t kSof2 = 0xC2;  // progressive
inline constexpr uint8_t kSof3 = 0xC3;  // lossless
inline constexpr uint8_t kDht = 0xC4;
inline constexpr uint8_t kJpg = 0xC8;
inline constexpr uint8_t kSof9 = 0xC9;   // sequential, arithmetic
inline constexpr uint8_t kSof10 = 0xCA;  // progressive, arithmetic
inline constexpr uint8_t kSof11 = 0xCB;  // lossless, arithmetic
inline constexpr uint8_t kDac = 0xCC;
inline constexpr uint8_t kSof15 = 0xCF;
inline constexpr uint8_t kRst0 = 0xD0;
inline constexpr uint8_t kRst7 = 0xD7;
inline constexpr uint8_t kSoi = 0xD8;
inline constexpr uint8_t kEoi = 0xD9;
inline constexpr uint8_t kSos = 0xDA;
inline constexpr uint8_t kDqt = 0xDB;
inline constexpr uint8_t kDnl = 0xDC;
inline constexpr uint8_t kDri = 0xDD;
inline constexpr uint8_t kDhp = 0xDE;
inline constexpr uint8_t kApp0 = 0xE0;   // JFIF, AVI1
inline constexpr uint8_t kApp1 = 0xE1;   // EXIF, XMP
inline constexpr uint8_t kApp2 = 0xE2;   // ICC, MPF
inline constexpr uint8_t kApp13 = 0xED;  // Photoshop, IPTC
inline constexpr uint8_t kApp14 = 0xEE;  // Adobe
inline constexpr uint8_t kApp15 = 0xEF;
inline constexpr uint8_t kSof55 = 0xF7;  // JPEG-LS
inline constexpr uint8_t kLse = 0xF8;    // JPEG-LS parameters
inline constexpr uint8_t kCom = 0xFE;

inline constexpr int kRestartCycle = 8;

constexpr bool is_restart(uint8_t code) { return code >= kRst0 && code <= kRst7; }

constexpr bool is_start_of_frame(uint8_t code) {
  return code >= kSof0 && code <= kSof15 && code != kDht && code != kJpg && code != kDac;
}

constexpr bool is_progressive(uint8_t code) { return code == kSof2 || code == kSof10; }

constexpr bool is_application(uint8_t code) { return code >= kApp0 && code <= kApp15; }
constexpr bool is_metadata(uint8_t code) { return is_application(code) || code == kCom; }

// Codes below SOF0 are reserved, so they are stray or damaged bytes.
constexpr bool is_structural(uint8_t code) { return code >= kSof0 && !is_restart(code); }

// Whether the marker has no length and no payload.
constexpr bool stands_alone(uint8_t code) { return code == kTem || (code >= kRst0 && code <= kEoi); }

}  // namespace cudaimage::jpeg::marker
