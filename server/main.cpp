// Denoises, masks and scales cameras, and serves them over HTTP and RTSP.
#include <curl/curl.h>
#include <glib-unix.h>
#include <malloc.h>

#include <clocale>

#include "server/broadcast.hpp"
#include "server/camera_trust.hpp"
#include "server/listener.hpp"
#include "server/reloader.hpp"
#include "server/rtsp_client.hpp"
#include "server/web.hpp"

namespace cudaimage::server {
namespace {

struct Options {
  CommandLine command_line;
  gboolean check = FALSE, watch = FALSE, version = FALSE;
};

Options parse_options(int argc, char** argv) {
  Options options;
  const GOptionArgFunc keep = [](const gchar* flag, const gchar* value, gpointer flags,
                                 GError**) -> gboolean {
    std::string& kept = (*static_cast<decltype(CommandLine::flags)*>(flags))[flag + 2];
    kept = (g_str_equal(flag, "--hosts") ? kept + ";" : "") + (value ? value : "true");
    return TRUE;
  };
  const auto key = [keep](const char* name, const char* help, const char* value) {
    return GOptionEntry{
        name, 0,    value ? 0 : G_OPTION_FLAG_NO_ARG, G_OPTION_ARG_CALLBACK, reinterpret_cast<void*>(keep),
        help, value};
  };
  g_autofree gchar* config_file = nullptr;
  const GOptionEntry entries[] = {
      {"config", 0, 0, G_OPTION_ARG_FILENAME, static_cast<void*>(&config_file),
       "Read this file, and again on SIGHUP", "FILE"},
      {"watch", 0, 0, G_OPTION_ARG_NONE, &options.watch,
       "Also reload when it, or a file that it names, changes", nullptr},
      {"check", 0, 0, G_OPTION_ARG_NONE, &options.check,
       "Only check the settings, and list each camera's replica", nullptr},
      {"version", 0, 0, G_OPTION_ARG_NONE, &options.version, "Only print the version", nullptr},
      key("address", "Listen on this address (127.0.0.1)", "IP"),
      key("port", "Listen on this port; 0 takes a free one (8080)", "N"),
      key("rtsp-port", "Also serve each camera as H.264 over RTSP, on this port", "N"),
      key("allow-anyone", "Beyond loopback, let anyone watch without a login", nullptr),
      key("hosts", "Also answer requests for these host names", "NAME,NAME"),
      key("tls-certificate", "Serve HTTPS with this certificate", "FILE"),
      key("tls-key", "Its key, unless that file holds it", "FILE"),
      key("max-viewers", "Serve this many streams at most (1000)", "N"),
      key("idle-timeout", "Close a connection that is idle or stuck for this long (30)", "SECONDS"),
      key("size", "Reduce the longer side to this (640)", "PIXELS"),
      key("quality", "JPEG quality (80)", "N"),
      key("rate", "Serve this many frames a second at most", "N"),
      key("motion", "Report motion", nullptr),
      key("timeout", "Reconnect after this long without a frame (5)", "SECONDS"),
      key("gpus", "Deal the cameras out to this many GPUs (1)", "N"),
      key("replicas", "Share the cameras among this many servers (1)", "N"),
      key("replica", "Take the share with this number (0)", "N"),
      {}};
  g_autoptr(GOptionContext) parser = g_option_context_new("[NAME SOURCE...]");
  g_option_context_set_summary(
      parser,
      "A source is an HTTP URL of a multipart stream or of snapshots, an RTSP URL, a V4L2\n"
      "device or a video file. Options override the file's [server] and [defaults].");
  g_option_context_set_main_group(parser,
                                  g_option_group_new("", "", "", &options.command_line.flags, nullptr));
  g_option_context_add_main_entries(parser, entries, nullptr);
  g_autoptr(GError) error = nullptr;
  if (!g_option_context_parse(parser, &argc, &argv, &error)) {
    const std::string message = error->message;
    throw std::runtime_error(message.substr(0, message.find('=')));  // as in an unknown --password=
  }
  if (options.version) return options;
  if (argc % 2 == 0 || (argc == 1 && !config_file))
    throw std::runtime_error("Give a name and a source for each camera, or --config; see --help.");
  if (config_file) options.command_line.config_file = config_file;
  for (int at = 1; at < argc; at += 2) options.command_line.cameras.emplace_back(argv[at], argv[at + 1]);
  return options;
}

void prepare_process() {
  // The usual limit of 1024 files is enough for some 100 cameras.
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
  // Else each frame's memory comes from the kernel and goes back, which interrupts every core.
  mallopt(M_MMAP_THRESHOLD, 4 << 20);
  mallopt(M_TRIM_THRESHOLD, 16 << 20);
  gst_init(nullptr, nullptr);
  curl_global_init(CURL_GLOBAL_DEFAULT);
  check_trust_in_socket_clients();
}

// The main thread waits for nothing but the signal to end.
class Program {
 public:
  Program(const Options& options, const ServerSettings& server)
      : reloader_(options.command_line, options.watch) {
    // An RTSP client takes more files.
    listeners_.emplace_back(server.address, server.port,
                            Listener::Protocol{serve_client, within_file_limit(1000)}, fleet_, traffic_,
                            threads_);
    if (server.rtsp_port)
      listeners_.emplace_back(server.address, *server.rtsp_port,
                              Listener::Protocol{serve_rtsp_client, within_file_limit(1000) / 4}, fleet_,
                              traffic_, threads_);
  }

  [[noreturn]] void run(Settings settings) {
    const GSourceFunc on_signal = [](gpointer self) -> gboolean { static_cast<Program*>(self)->exit(); };
    for (const int signal : {SIGINT, SIGTERM}) g_unix_signal_add(signal, on_signal, this);
    const bool secure = !settings.server.certificate.empty();
    g_print("Serving on %s://%s/\n", secure ? "https" : "http",
            listeners_.front().address_and_port().c_str());
    if (settings.server.rtsp_port) {
      g_print("Serving on %s://%s/\n", secure ? "rtsps" : "rtsp",
              listeners_.back().address_and_port().c_str());
      if (const std::string obstacle = Broadcast::obstacle(); !obstacle.empty()) log_line(obstacle);
    }
    if (!secure && !settings.logins.empty() && !is_loopback(settings.server.address))
      log_line("Without tls-certificate, viewers' passwords and the pictures cross the network unencrypted.");
    std::thread([this, &settings] {
      fleet_.apply(std::move(settings));
      for (Listener& listener : listeners_) {
        if (!threads_.start("listener", [&listener] { listener.run(); }))
          g_error("The system has no thread left.");
      }
      reloader_.run(fleet_);
    }).detach();
    while (true) g_main_context_iteration(nullptr, TRUE);
  }

 private:
  // It runs no destructors: a source that hangs in the kernel may still use what they would destroy.
  [[noreturn]] void exit() {
    std::ranges::for_each(listeners_, &Listener::stop);
    fleet_.stop();
    if (!threads_.all_end_within(std::chrono::seconds(1)))
      log_line("Ending without the cameras that are slow to stop.");
    std::_Exit(EXIT_SUCCESS);
  }

  Reloader reloader_;
  Threads threads_;
  Fleet fleet_{threads_};
  Traffic traffic_;
  std::list<Listener> listeners_;
};

int run(int argc, char** argv) {
  const sigset_t signals = Reloader::signals();
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);  // before there are other threads, which inherit it
  const Options options = parse_options(argc, argv);
  if (options.version) {
    g_print("camera-server %s\n", CUDAIMAGE_VERSION);
    return EXIT_SUCCESS;
  }
  Mistakes mistakes;
  Settings settings = load_settings(options.command_line, mistakes);
  std::ranges::for_each(mistakes.messages, log_line);
  if (!mistakes.messages.empty()) return EXIT_FAILURE;
  if (options.check) {
    for (const CameraSettings& camera : settings.cameras)
      g_print("%d\t%s\n", replica_of(camera.id, settings.server.replicas), camera.id.c_str());
    return EXIT_SUCCESS;
  }
  prepare_process();
  Program program(options, settings.server);
  program.run(std::move(settings));
}

}  // namespace
}  // namespace cudaimage::server

int main(int argc, char** argv) {
  std::setlocale(LC_CTYPE, "C.UTF-8");  // a service has no locale, and GLib would print ? in names
  try {
    return cudaimage::server::run(argc, argv);
  } catch (const std::exception& error) {
    cudaimage::server::log_line(error.what());
    return EXIT_FAILURE;
  }
}
