// camera-server [OPTION...] NAME SOURCE [NAME SOURCE...]
//
// Denoises and scales several MJPEG cameras, and serves them over HTTP.
#include <glib-unix.h>

#include <clocale>
#include <stdexcept>
#include <vector>

#include "web.hpp"

namespace {

struct Options {
  std::string address = "127.0.0.1";
  int port = 8080;
  std::vector<CameraSettings> cameras;
};

void require(bool condition, const char* message) {
  if (!condition) throw std::runtime_error(message);
}

Options parse_options(int argc, char** argv) {
  Options options;
  CameraSettings camera;
  g_autofree gchar* address = nullptr;
  int gpus = 1;
  double timeout = camera.timeout.count();
  const GOptionEntry entries[] = {
      {"address", 0, 0, G_OPTION_ARG_STRING, static_cast<void*>(&address),
       "Listen on this address (127.0.0.1)", "IP"},
      {"port", 0, 0, G_OPTION_ARG_INT, &options.port, "Listen on this port; 0 takes a free one (8080)", "N"},
      {"size", 0, 0, G_OPTION_ARG_INT, &camera.size, "Reduce the longer side to this (640)", "PIXELS"},
      {"quality", 0, 0, G_OPTION_ARG_INT, &camera.quality, "JPEG quality (80)", "N"},
      {"timeout", 0, 0, G_OPTION_ARG_DOUBLE, &timeout, "Reconnect after this long without a frame (5)",
       "SECONDS"},
      {"gpus", 0, 0, G_OPTION_ARG_INT, &gpus, "Deal the cameras out to this many GPUs (1)", "N"},
      {}};
  g_autoptr(GOptionContext) parser = g_option_context_new("NAME SOURCE [NAME SOURCE...]");
  g_option_context_set_summary(parser, "A source is an HTTP multipart URL, a V4L2 device or an MJPEG file.");
  g_option_context_add_main_entries(parser, entries, nullptr);
  g_autoptr(GError) error = nullptr;
  if (!g_option_context_parse(parser, &argc, &argv, &error)) throw std::runtime_error(error->message);
  require(argc >= 3 && argc % 2 == 1, "Give a name and a source for each camera; see --help.");
  require(options.port >= 0 && options.port <= 65535, "--port must be 0 to 65535.");
  require(camera.quality >= 0 && camera.quality <= 100, "--quality must be 0 to 100.");
  require(camera.size > 0 && timeout > 0 && gpus > 0, "--size, --timeout and --gpus must be above 0.");

  if (address) options.address = address;
  camera.timeout = std::chrono::duration<double>(timeout);
  for (int at = 1; at < argc; at += 2) {
    camera.name = argv[at];
    camera.source = argv[at + 1];
    camera.gpu = at / 2 % gpus;
    options.cameras.push_back(camera);
  }
  return options;
}

void serve(const Options& options) {
  g_autoptr(GMainLoop) loop = g_main_loop_new(nullptr, FALSE);
  const GSourceFunc quit = [](gpointer running) -> gboolean {
    g_main_loop_quit(static_cast<GMainLoop*>(running));
    return G_SOURCE_REMOVE;
  };
  for (const int signal : {SIGINT, SIGTERM}) g_unix_signal_add(signal, quit, loop);

  WebServer server(options.address.c_str(), options.port);
  for (const CameraSettings& camera : options.cameras) server.add_camera(camera);
  g_print("Serving on %s\n", server.url().c_str());
  g_main_loop_run(loop);
}

}  // namespace

int main(int argc, char** argv) {
  std::setlocale(LC_CTYPE, "");
  gst_init(nullptr, nullptr);
  try {
    serve(parse_options(argc, argv));
    return 0;
  } catch (const std::exception& error) {
    g_printerr("%s\n", error.what());
    return 1;
  }
}
