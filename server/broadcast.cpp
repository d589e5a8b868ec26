#include "server/broadcast.hpp"

#include <gst/app/gstappsrc.h>
#include <gst/video/video.h>

#include <cmath>

namespace cudaimage::server {
namespace {

using namespace std::chrono_literals;

constexpr Clock::duration kKeyFramePeriod = 2s, kLongestPause = 1s;
constexpr const char* kOwner = "broadcast";

// Many GPUs give only a few sessions, and opening the element takes one.
bool can_open(const std::string& encoder, int gpu) {
  if (!is_installed(encoder)) return false;
  const ObjectPtr<GstElement> trial = make_elements(encoder);
  give_cuda_context(trial.get(), gpu);
  const bool opens = gst_element_set_state(trial.get(), GST_STATE_READY) == GST_STATE_CHANGE_SUCCESS;
  gst_element_set_state(trial.get(), GST_STATE_NULL);
  return opens;
}

// With the caps before it. The quality stays the same, unless that takes more than the camera's bitrate.
std::string encoder_for(const Camera& camera) {
  constexpr int kAmpleBitrate = 50'000;
  const int bitrate =
      camera.settings.bitrate > 0 ? std::min(camera.settings.bitrate, kAmpleBitrate) : kAmpleBitrate;
  const std::string quantizer = std::to_string(std::lround(47 - 0.3 * camera.settings.quality));
  const std::string nvenc = nvcodec_element("h264", "enc", camera.gpu);
  if (camera.state().making->backend == "cuda" && can_open(nvenc, camera.gpu)) {
    return "video/x-raw(memory:CUDAMemory),format=NV12,colorimetry=bt709 ! " + nvenc +
           " zerolatency=true rc-mode=vbr const-quality=" + quantizer +
           " max-bitrate=" + std::to_string(bitrate);
  }
  if (is_installed("x264enc")) {
    return "video/x-raw,format=I420,colorimetry=bt709 ! x264enc tune=zerolatency speed-preset=superfast "
           "threads=2"
           " pass=qual quantizer=" +
           quantizer + " bitrate=" + std::to_string(bitrate);
  }
  // It states no colours, and players then assume BT.601.
  return "video/x-raw,format=I420,colorimetry=bt601 ! openh264enc rate-control=quality qp-min=" + quantizer +
         " bitrate=" + std::to_string(1000 * bitrate);
}

}  // namespace

std::string Broadcast::obstacle() {
  const std::array encoders = {"nvh264enc", "x264enc", "openh264enc"};
  if (std::ranges::any_of(encoders, is_installed)) return "";
  return "RTSP needs an encoder for H.264: the package gstreamer1.0-plugins-ugly or "
         "gstreamer1.0-plugins-bad.";
}

std::shared_ptr<Broadcast> Broadcast::of(const std::shared_ptr<Camera>& camera) {
  static std::mutex mutex;
  static std::map<const Camera*, std::weak_ptr<Broadcast>> running;
  const std::lock_guard lock(mutex);
  std::erase_if(running, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<Broadcast> broadcast = running[camera.get()].lock();
  if (!broadcast) running[camera.get()] = broadcast = std::make_shared<Broadcast>(camera);
  return broadcast;
}

// Only a viewer's thread asks the factory for media, and the viewer holds the broadcast.
GType Broadcast::factory_type() {
  static const GType type = g_type_register_static_simple(
      GST_TYPE_RTSP_MEDIA_FACTORY, "CameraServerMediaFactory", sizeof(GstRTSPMediaFactoryClass),
      [](gpointer type_class, gpointer) {
        auto& factory = *static_cast<GstRTSPMediaFactoryClass*>(type_class);
        factory.gen_key = [](GstRTSPMediaFactory*, const GstRTSPUrl*) {
          return g_strdup("however it is spelt");
        };
        factory.create_element = [](GstRTSPMediaFactory* self, const GstRTSPUrl*) {
          return static_cast<Broadcast*>(g_object_get_data(G_OBJECT(self), kOwner))->make_bin();
        };
      },
      sizeof(GstRTSPMediaFactory), nullptr, GTypeFlags{});
  return type;
}

// Over UDP, a client could have the stream sent to a host that never asked for it.
Broadcast::Broadcast(std::shared_ptr<Camera> camera)
    : camera_(std::move(camera)),
      factory_(GST_RTSP_MEDIA_FACTORY(
          g_object_new(factory_type(), "shared", TRUE, "protocols", GST_RTSP_LOWER_TRANS_TCP, nullptr))),
      tap_(std::make_shared<const Camera::Tap>([feed = feed_](GstSample* whole) { feed->push(whole); })) {
  g_object_set_data(G_OBJECT(factory_.get()), kOwner, this);
  camera_->set_tap(tap_);
}

// The size stays when the camera's changes, since a recorder's file has only one.
GstElement* Broadcast::make_bin() try {
  const CameraSettings& settings = camera_->settings;
  ObjectPtr<GstElement> bin = make_elements(
      "( appsrc name=source is-live=true format=time do-timestamp=true min-latency=0 max-bytes=0 "
      "max-buffers=8"
      " leaky-type=downstream ! " +
      scaler_of(settings, camera_->gpu, settings.width, settings.height) +
      " size-multiple=2 keep-size=true ! " + encoder_for(*camera_) +
      " name=encoder ! video/x-h264,stream-format=byte-stream ! rtph264pay name=pay0 )");
  give_cuda_context(bin.get(), camera_->gpu);
  {
    const std::lock_guard lock(feed_->mutex);
    feed_->bin.reset(GST_ELEMENT(gst_object_ref(bin.get())));
    feed_->source = child_of(bin.get(), "source");
    feed_->encoder = child_of(bin.get(), "encoder");
    feed_->last_key_frame = Clock::now();
  }
  repeat_frame();
  g_object_force_floating(G_OBJECT(bin.get()));
  return bin.release();
} catch (const std::exception& error) {
  log_line(camera_->settings.id + ": RTSP cannot start: " + error.what());
  return nullptr;
}

void Broadcast::Feed::push(GstSample* whole) {
  const std::lock_guard lock(mutex);
  if (!bin) return;
  // On its way to PLAYING, the source has the clock before the base time. It would stamp the frame hours
  // ahead, and the stream would wait for that.
  GstState state = GST_STATE_NULL;
  gst_element_get_state(source, &state, nullptr, 0);
  if (state == GST_STATE_PAUSED) return;
  last_frame = Clock::now();
  if (last_frame - last_key_frame >= kKeyFramePeriod) {
    last_key_frame = last_frame;
    gst_pad_send_event(pad_of(encoder, "src"),
                       gst_video_event_new_upstream_force_key_unit(GST_CLOCK_TIME_NONE, TRUE, 0));
  }
  gst_app_src_push_sample(GST_APP_SRC(source), untimed(whole).get());
}

void Broadcast::repeat_frame() {
  if (const SharedSample whole = camera_->state().whole) feed_->push(whole.get());
}

void Broadcast::welcome_viewer() {
  const std::lock_guard lock(feed_->mutex);
  feed_->last_key_frame = {};
}

void Broadcast::fill_pause() {
  std::unique_lock lock(feed_->mutex);
  if (Clock::now() - feed_->last_frame < kLongestPause) return;
  feed_->last_frame = Clock::now();
  lock.unlock();
  repeat_frame();
}

}  // namespace cudaimage::server
