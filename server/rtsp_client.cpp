#include "server/rtsp_client.hpp"

#include <fcntl.h>

#include "server/broadcast.hpp"
#include "server/viewers.hpp"

namespace cudaimage::server {
namespace {

// The login that a request brings; none without a digest.
Login login_in(GstRTSPMessage* request) {
  Login login;
  GstRTSPAuthCredential** credentials =
      gst_rtsp_message_parse_auth_credentials(request, GST_RTSP_HDR_AUTHORIZATION);
  if (credentials && credentials[0] && credentials[0]->scheme == GST_RTSP_AUTH_BASIC &&
      credentials[0]->authorization) {
    gsize size = 0;
    g_autofree guchar* bytes = g_base64_decode(credentials[0]->authorization, &size);
    const std::string text(bytes, bytes + size);
    if (const size_t colon = text.find(':'); colon != std::string::npos)
      login = {text.substr(0, colon), digest_of(text.substr(colon + 1))};
  }
  gst_rtsp_auth_credentials_free(credentials);
  return login;
}

// gst-rtsp-server speaks the protocol, on this client's thread. The client has sessions and mount points of
// its own, so it can reach nothing that it has not been admitted to.
class RtspClient {
 public:
  RtspClient(Connection& connection, const Fleet& fleet, Traffic& traffic)
      : connection_(connection), fleet_(fleet), traffic_(traffic) {
    constexpr guint kMostBodyBytes = 4096, kMostSessions = 2;
    static GstRTSPThreadPool* const media_threads = gst_rtsp_thread_pool_new();
    const ObjectPtr<GstRTSPAuth> guard(GST_RTSP_AUTH(g_object_new(guard_type(), nullptr)));
    g_object_set_data(G_OBJECT(guard.get()), kOwner, this);
    gst_rtsp_session_pool_set_max_sessions(sessions_.get(), kMostSessions);
    gst_rtsp_client_set_auth(client_.get(), guard.get());
    gst_rtsp_client_set_session_pool(client_.get(), sessions_.get());
    gst_rtsp_client_set_mount_points(client_.get(), mounts_.get());
    gst_rtsp_client_set_thread_pool(client_.get(), media_threads);
    gst_rtsp_client_set_content_length_limit(client_.get(), kMostBodyBytes);
    const auto on = [this](const char* signal, void (*handle)(RtspClient*)) {
      g_signal_connect_swapped(client_.get(), signal, G_CALLBACK(handle), this);
    };
    on("closed", [](RtspClient* self) { self->is_closed_ = true; });
    on("pause-request", [](RtspClient* self) { self->is_playing_ = false; });
    on("play-request", [](RtspClient* self) {
      self->is_playing_ = true;
      self->broadcast_->welcome_viewer();
    });
  }

  void serve() {
    constexpr guint kLookPeriodMilliseconds = 100;
    if (!open()) return;
    g_autoptr(GMainContext) context = g_main_context_new();
    g_autoptr(GSource) timer = g_timeout_source_new(kLookPeriodMilliseconds);
    const GSourceFunc look = [](gpointer self) -> gboolean {
      static_cast<RtspClient*>(self)->look();
      return G_SOURCE_CONTINUE;
    };
    g_source_set_callback(timer, look, this, nullptr);
    g_source_attach(timer, context);
    gst_rtsp_client_attach(client_.get(), context);
    while (!is_closed_ && !must_go_) g_main_context_iteration(context, TRUE);
    g_source_destroy(timer);
    gst_rtsp_client_close(client_.get());
    const GstRTSPSessionPoolFilterFunc remove = [](GstRTSPSessionPool*, GstRTSPSession*, gpointer) {
      return GST_RTSP_FILTER_REMOVE;
    };
    gst_rtsp_session_pool_filter(sessions_.get(), remove, nullptr);
    g_signal_handlers_disconnect_by_data(client_.get(), this);
  }

 private:
  static constexpr const char* kOwner = "client";

  // The library asks about the URL of every request before it does anything else.
  static GType guard_type() {
    static const GType type = g_type_register_static_simple(
        GST_TYPE_RTSP_AUTH, "CameraServerGuard", sizeof(GstRTSPAuthClass),
        [](gpointer type_class, gpointer) {
          static_cast<GstRTSPAuthClass*>(type_class)->check = [](GstRTSPAuth* self, GstRTSPContext* request,
                                                                 const gchar* question) -> gboolean {
            if (!g_str_equal(question, GST_RTSP_AUTH_CHECK_URL))
              return g_str_has_prefix(question, "auth.check.media.factory.");
            return static_cast<RtspClient*>(g_object_get_data(G_OBJECT(self), kOwner))->admits(*request);
          };
        },
        sizeof(GstRTSPAuth), nullptr, GTypeFlags{});
    return type;
  }

  // The library closes its socket when it likes, so it gets a duplicate.
  bool open() {
    const int duplicate = fcntl(g_socket_get_fd(connection_.socket()), F_DUPFD_CLOEXEC, 0);
    const ObjectPtr<GSocket> socket(duplicate < 0 ? nullptr : g_socket_new_from_fd(duplicate, nullptr));
    const ObjectPtr<GInetAddress> peer = connection_.peer();
    if (!socket || !peer) return false;
    const std::string address = take_string(g_inet_address_to_string(peer.get()));
    if (gst_rtsp_connection_create_from_socket(socket.get(), address.c_str(), 0, nullptr, &link_) !=
        GST_RTSP_OK)
      return false;
    const std::shared_ptr<const Site> site = fleet_.site();
    GTlsConnection* tls = site->certificate ? gst_rtsp_connection_get_tls(link_, nullptr) : nullptr;
    if (tls) g_object_set(tls, "certificate", site->certificate.get(), "database", nullptr, nullptr);
    if ((site->certificate && !tls) || !gst_rtsp_client_set_connection(client_.get(), link_)) {
      gst_rtsp_connection_free(link_);
      return false;
    }
    connection_.renew_limits();
    return true;
  }

  // A web page could speak RTSP inside HTTP, and so read the cameras through a viewer's browser.
  bool is_tunnel() const {
    const char* id = gst_rtsp_connection_get_tunnelid(link_);
    return id && *id;
  }

  void look() {
    gst_rtsp_session_pool_cleanup(sessions_.get());
    must_go_ = connection_.is_interrupted() || is_tunnel() ||
               (broadcast_ && (broadcast_->camera().is_away() || !login_.is_valid_at(*fleet_.site())));
    if (must_go_ || !is_playing_ || gst_rtsp_session_pool_get_n_sessions(sessions_.get()) == 0) return;
    connection_.renew_limits();
    broadcast_->fill_pause();
  }

  // Else it has answered.
  bool admits(GstRTSPContext& request) {
    const std::shared_ptr<const Site> site = fleet_.site();
    if (is_tunnel()) return refuse(request, GST_RTSP_STS_FORBIDDEN);
    if (request.method == GST_RTSP_OPTIONS) return true;
    if (const Login login = login_in(request.request);
        !login.digest.empty() && !site->settings.logins.empty()) {
      if (!may_answer(login, *site, connection_, traffic_))
        return refuse(request, GST_RTSP_STS_SERVICE_UNAVAILABLE, "Too many wrong logins");
      login_ = login;
    }
    if (!login_.is_valid_at(*site)) return refuse(request, GST_RTSP_STS_UNAUTHORIZED);
    connection_.renew_limits();
    if (request.method == GST_RTSP_ANNOUNCE || request.method == GST_RTSP_RECORD)
      return refuse(request, GST_RTSP_STS_METHOD_NOT_ALLOWED);
    if (request.method != GST_RTSP_DESCRIBE && request.method != GST_RTSP_SETUP) return true;
    return mounts_camera(request, *site);
  }

  // A connection has one camera.
  bool mounts_camera(GstRTSPContext& request, const Site& site) {
    const std::string path = request.uri && request.uri->abspath[0] ? request.uri->abspath : "/";
    const std::string mount = path.substr(0, path.find('/', 1));
    const std::string id = take_string(g_uri_unescape_string(&mount[1], nullptr));
    if (site.elsewhere.contains(id))
      return refuse(request, GST_RTSP_STS_NOT_FOUND,
                    "Replica " + std::to_string(site.elsewhere.at(id)) + " serves this camera");
    if (!site.by_id.contains(id)) return refuse(request, GST_RTSP_STS_NOT_FOUND);
    const std::shared_ptr<Camera>& camera = site.by_id.at(id);
    if (broadcast_) return &broadcast_->camera() == camera.get() || refuse(request, GST_RTSP_STS_NOT_FOUND);
    if (camera->is_away()) return refuse(request, GST_RTSP_STS_SERVICE_UNAVAILABLE, "The camera is away");
    if (const std::string obstacle = Broadcast::obstacle(); !obstacle.empty())
      return refuse(request, GST_RTSP_STS_SERVICE_UNAVAILABLE, obstacle);
    if (const std::string refusal = viewer_.emplace(connection_, camera, traffic_).refusal(site);
        !refusal.empty()) {
      viewer_.reset();
      return refuse(request, GST_RTSP_STS_SERVICE_UNAVAILABLE, refusal);
    }
    broadcast_ = Broadcast::of(camera);
    gst_rtsp_mount_points_add_factory(mounts_.get(), mount.c_str(),
                                      GST_RTSP_MEDIA_FACTORY(g_object_ref(broadcast_->factory())));
    return true;
  }

  // Returns false. Players show the reason.
  static bool refuse(GstRTSPContext& request, GstRTSPStatusCode status, const std::string& reason = "") {
    gst_rtsp_message_init_response(request.response, status, reason.empty() ? nullptr : reason.c_str(),
                                   request.request);
    if (status == GST_RTSP_STS_UNAUTHORIZED)
      gst_rtsp_message_add_header(request.response, GST_RTSP_HDR_WWW_AUTHENTICATE, "Basic realm=\"Cameras\"");
    gst_rtsp_client_send_message(request.client, nullptr, request.response);
    return false;
  }

  Connection& connection_;
  const Fleet& fleet_;
  Traffic& traffic_;
  Login login_;
  std::optional<Viewer> viewer_;
  std::shared_ptr<Broadcast> broadcast_;
  const ObjectPtr<GstRTSPSessionPool> sessions_{gst_rtsp_session_pool_new()};
  const ObjectPtr<GstRTSPMountPoints> mounts_{gst_rtsp_mount_points_new()};
  const ObjectPtr<GstRTSPClient> client_{gst_rtsp_client_new()};
  GstRTSPConnection* link_ = nullptr;  // the client's
  std::atomic<bool> is_closed_ = false;
  bool is_playing_ = false, must_go_ = false;
};

}  // namespace

void serve_rtsp_client(Connection& connection, const Fleet& fleet, Traffic& traffic) {
  RtspClient(connection, fleet, traffic).serve();
}

}  // namespace cudaimage::server
