"""rtsp_camera.py FRAME%d.jpg LOGIN USER PASSWORD [CERTIFICATE KEY]

Serves with gst-rtsp-server on 127.0.0.1, and prints its port. LOGIN is none, basic or digest.
/video has sound and then the frames as MJPEG, and /sound has no video.
"""

import sys

import gi

gi.require_versions({"Gst": "1.0", "GstRtsp": "1.0", "GstRtspServer": "1.0"})
from gi.repository import Gio, GLib, Gst, GstRtsp, GstRtspServer  # noqa: E402

frames, login, user, password, *tls = sys.argv[1:]
SOUND = "audiotestsrc is-live=true ! rtpL16pay name=pay0 pt=97"
VIDEO = (
    f"multifilesrc location={frames} loop=true caps=image/jpeg,framerate=30/1 ! jpegdec ! videorate"
    " ! jpegenc quality=95 ! rtpjpegpay name=pay1 pt=26"
)

Gst.init(None)
server = GstRtspServer.RTSPServer(address="127.0.0.1", service="0")
for path, line in {"/video": f"{SOUND} {VIDEO}", "/sound": SOUND}.items():
    factory = GstRtspServer.RTSPMediaFactory()
    factory.set_launch(f"( {line} )")
    rights = "watcher, media.factory.access=true, media.factory.construct=true"
    factory.add_role_from_structure(Gst.Structure.new_from_string(rights))
    server.get_mount_points().add_factory(path, factory)

token = GstRtspServer.RTSPToken()
token.set_string("media.factory.role", "watcher")
auth = GstRtspServer.RTSPAuth()
if login == "basic":
    auth.add_basic(GstRtspServer.RTSPAuth.make_basic(user, password), token)
elif login == "digest":
    auth.set_supported_methods(GstRtsp.RTSPAuthMethod.DIGEST)
    auth.add_digest(user, password, token)
else:
    auth.set_default_token(token)
if tls:
    auth.set_tls_certificate(Gio.TlsCertificate.new_from_files(*tls))
server.set_auth(auth)
server.attach(None)
print(server.get_bound_port(), flush=True)
GLib.MainLoop().run()
