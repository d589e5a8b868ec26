// The meta is built anew, since its entries have no setters, and GStreamer's own transform takes neither
// offsets nor turns before 1.28.
#include "plugin/gst/moved_analytics.hpp"

#if GST_CHECK_VERSION(1, 24, 0)
#include <gst/analytics/analytics.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numbers>
#include <vector>

#include "plugin/gst/meta_transform.hpp"
#include "plugin/gst/moved_mask.hpp"

namespace cudaimage::plugin {
namespace {

// A rectangle, turned clockwise about its centre.
struct Box {
  Rectangle area;
  float radians = 0;
};

// An uneven scaling would make a parallelogram: this keeps its sides' lengths and the first one's direction.
std::optional<Box> map_box(const Box& box, const Mapping& mapping) {
  if (box.radians == 0) {
    const auto area = mapping.map(box.area);
    return area ? std::optional(Box{*area}) : std::nullopt;
  }
  const auto [x, y, width, height] = box.area;
  const Mapping::Point centre{x + width / 2.0, y + height / 2.0}, moved = mapping.map_point(centre);
  const auto map_direction = [&](double right, double down) {
    const Mapping::Point end = mapping.map_point({centre.x + right, centre.y + down});
    return Mapping::Point{end.x - moved.x, end.y - moved.y};
  };
  const double cosine = std::cos(box.radians), sine = std::sin(box.radians);
  const Mapping::Point along = map_direction(cosine, sine), over = map_direction(-sine, cosine);
  const double reach_x = (std::abs(along.x * width) + std::abs(over.x * height)) / 2;
  const double reach_y = (std::abs(along.y * width) + std::abs(over.y * height)) / 2;
  const Rectangle& target = mapping.target;
  const bool visible = moved.x + reach_x > target.x && moved.x - reach_x < target.x + target.width &&
                       moved.y + reach_y > target.y && moved.y - reach_y < target.y + target.height;
  if (!visible) return std::nullopt;
  const double new_width = width * std::hypot(along.x, along.y),
               new_height = height * std::hypot(over.x, over.y);
  const auto whole = [](double value) { return static_cast<int>(std::lround(value)); };
  return Box{
      {whole(moved.x - new_width / 2), whole(moved.y - new_height / 2), whole(new_width), whole(new_height)},
      static_cast<float>(std::remainder(std::atan2(along.y, along.x), std::numbers::pi))};
}

Rectangle upright_around(const Box& box) {
  if (box.radians == 0) return box.area;
  const auto [x, y, width, height] = box.area;
  const double cosine = std::abs(std::cos(box.radians)), sine = std::abs(std::sin(box.radians));
  const double reach_x = (cosine * width + sine * height) / 2, reach_y = (sine * width + cosine * height) / 2;
  // An angle that is no number gives the widest rectangle.
  constexpr double kFar = G_MAXINT / 2;
  const auto before = [&](double edge) {
    return static_cast<int>(std::min(kFar, std::max(-kFar, std::floor(edge))));
  };
  const int left = before(x + width / 2.0 - reach_x), top = before(y + height / 2.0 - reach_y);
  const int right = -before(-(x + width / 2.0 + reach_x)), bottom = -before(-(y + height / 2.0 + reach_y));
  return {left, top, right - left, bottom - top};
}

// Where a detection or a mask lies; nothing for the other kinds of entry.
std::optional<Box> box_of(GstAnalyticsMtd entry) {
  const GstAnalyticsMtdType type = gst_analytics_mtd_get_mtd_type(&entry);
  Box box;
  auto& [x, y, width, height] = box.area;
  if (type == gst_analytics_od_mtd_get_mtd_type()) {
#if GST_CHECK_VERSION(1, 26, 0)
    gst_analytics_od_mtd_get_oriented_location(&entry, &x, &y, &width, &height, &box.radians, nullptr);
#else
    gst_analytics_od_mtd_get_location(&entry, &x, &y, &width, &height, nullptr);
#endif
    return box;
  }
#if GST_CHECK_VERSION(1, 26, 0)
  if (type == gst_analytics_segmentation_mtd_get_mtd_type()) {
    guint columns = 0, rows = 0;
    gst_buffer_unref(gst_analytics_segmentation_mtd_get_mask(&entry, &x, &y, &columns, &rows));
    width = static_cast<int>(columns);
    height = static_cast<int>(rows);
    return box;
  }
#endif
  return std::nullopt;
}

// A meta that grows copies its whole matrix of relations at every few entries.
GstAnalyticsRelationMeta* add_meta_for(GstBuffer* buffer, gsize entries) {
  constexpr gsize kUsualEntryBytes = 64;
  GstAnalyticsRelationMetaInitParams room{entries + 1, (entries + 1) * kUsualEntryBytes};
  return gst_buffer_add_analytics_relation_meta_full(buffer, &room);
}

class Mover {
 public:
  Mover(GstMeta* meta, GstBuffer* from, GstBuffer* to, const Mapping& mapping)
      : source_(reinterpret_cast<GstAnalyticsRelationMeta*>(meta)),
        from_(from),
        to_(to),
        mapping_(mapping),
        target_(add_meta_for(to, gst_analytics_relation_get_length(source_))) {
    for (guint id = 0; id < gst_analytics_relation_get_length(source_); ++id) {
      const std::optional<Box> box = box_of({id, source_});
      entries_.push_back({{id, source_}, box, box ? map_box(*box, mapping) : std::nullopt});
    }
  }

  void move() {
    for (Entry& entry : entries_) {
      if (entry.moved || (!entry.box && !is_orphan(entry))) entry.new_id = add(entry);
    }
    for (const Entry& first : entries_) {
      for (const Entry& second : entries_) {
        if (first.new_id && second.new_id && relation(first, second))
          gst_analytics_relation_meta_set_relation(target_, relation(first, second), *first.new_id,
                                                   *second.new_id);
      }
    }
  }

 private:
  struct Entry {
    GstAnalyticsMtd handle;
    std::optional<Box> box, moved;
    std::optional<guint> new_id{};
  };

  GstAnalyticsRelTypes relation(const Entry& first, const Entry& second) const {
    return gst_analytics_relation_meta_get_relation(source_, first.handle.id, second.handle.id);
  }

  // Left alone, the class of a detection that is cut off would read as that of the whole picture.
  bool is_orphan(const Entry& entry) const {
    bool lost_its_place = false;
    for (const Entry& other : entries_) {
      if (!other.box || !(relation(entry, other) || relation(other, entry))) continue;
      if (other.moved) return false;
      lost_its_place = true;
    }
    return lost_its_place;
  }

  std::optional<guint> add(Entry& entry) {
    GstAnalyticsMtd added{};
    if (!entry.box) {
      add_unplaced(entry.handle, added);
    } else if (gst_analytics_mtd_get_mtd_type(&entry.handle) == gst_analytics_od_mtd_get_mtd_type()) {
      add_detection(entry.handle, *entry.moved, added);
#if GST_CHECK_VERSION(1, 26, 0)
    } else {
      add_mask(entry, added);
#endif
    }
    return added.meta ? std::optional(added.id) : std::nullopt;
  }

  void add_detection(GstAnalyticsMtd& detection, const Box& box, GstAnalyticsMtd& added) {
    const GQuark type = gst_analytics_od_mtd_get_obj_type(&detection);
    float confidence = 0;
    gst_analytics_od_mtd_get_confidence_lvl(&detection, &confidence);
    const auto [x, y, width, height] = box.area;
#if GST_CHECK_VERSION(1, 26, 0)
    gst_analytics_relation_meta_add_oriented_od_mtd(target_, type, x, y, width, height, box.radians,
                                                    confidence, &added);
#else
    gst_analytics_relation_meta_add_od_mtd(target_, type, x, y, width, height, confidence, &added);
#endif
  }

#if GST_CHECK_VERSION(1, 26, 0)
  void add_mask(Entry& entry, GstAnalyticsMtd& added) {
    const GstAnalyticsMtd* old = &entry.handle;
    const BufferPtr mask(gst_analytics_segmentation_mtd_get_mask(old, nullptr, nullptr, nullptr, nullptr));
    // It has no getter, and is the first member of the entry's data.
    const auto kind =
        *static_cast<const GstSegmentationType*>(gst_analytics_relation_meta_get_mtd_data(source_, old->id));
    const gsize count = gst_analytics_segmentation_mtd_get_region_count(old);
    std::vector<guint> regions(count);
    for (gsize index = 0; index < count; ++index)
      regions[index] = gst_analytics_segmentation_mtd_get_region_id(old, index);
    const auto [x, y, width, height] = entry.moved->area;
    gst_analytics_relation_meta_add_segmentation_mtd(
        target_, move_mask(mask.get(), entry.box->area, mapping_).release(), kind, count, regions.data(), x,
        y, width, height, &added);
  }
#endif

  // As GStreamer copies an entry: its bytes, then one transform, in which it takes its own references.
  void add_unplaced(GstAnalyticsMtd& old, GstAnalyticsMtd& added) {
    const auto* kind = reinterpret_cast<const GstAnalyticsMtdImpl*>(gst_analytics_mtd_get_mtd_type(&old));
    const gsize size = gst_analytics_mtd_get_size(&old);
    void* data = gst_analytics_relation_meta_add_mtd(target_, kind, size, &added);
    if (!data) return;
    std::memcpy(data, gst_analytics_relation_meta_get_mtd_data(source_, old.id), size);
    if (!kind->mtd_meta_transform) return;
    const auto transform = [&](GQuark type, gpointer details) {
      kind->mtd_meta_transform(to_, &added, from_, type, details);
      return true;
    };
    GstMetaTransformCopy whole = {FALSE, 0, static_cast<gsize>(-1)};
    if (!try_meta_transforms(mapping_, transform)) transform(_gst_meta_transform_copy, &whole);
  }

  GstAnalyticsRelationMeta* source_;
  GstBuffer *from_, *to_;
  Mapping mapping_;
  GstAnalyticsRelationMeta* target_;
  std::vector<Entry> entries_;
};

}  // namespace

bool is_analytics_meta(const GstMeta* meta) {
  return meta->info->api == GST_ANALYTICS_RELATION_META_API_TYPE;
}

void for_each_detection(GstMeta* meta, const std::function<void(GQuark type, const Rectangle& area)>& visit) {
  auto* entries = reinterpret_cast<GstAnalyticsRelationMeta*>(meta);
  for (guint id = 0; id < gst_analytics_relation_get_length(entries); ++id) {
    GstAnalyticsMtd entry{id, entries};
    if (gst_analytics_mtd_get_mtd_type(&entry) == gst_analytics_od_mtd_get_mtd_type())
      visit(gst_analytics_od_mtd_get_obj_type(&entry), upright_around(*box_of(entry)));
  }
}

void move_analytics(GstMeta* meta, GstBuffer* from, GstBuffer* to, const Mapping& mapping) {
  Mover(meta, from, to, mapping).move();
}

}  // namespace cudaimage::plugin
#endif
