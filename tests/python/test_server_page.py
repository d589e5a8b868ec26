"""The camera server's page in headless Chromium."""

import numpy as np
import pytest
from browser import Browser
from footage import to_jpeg, walk, write_clip
from host import wait_until
from mock_cameras import groups
from served import ODD_NAME


@pytest.fixture
def browser(cleanup, tmp_path):
    return cleanup(Browser(tmp_path / "profile"))


def test_a_browser_shows_the_page_and_a_stream(serve_config, config, browser, clip_file):
    login, door = "[viewer me]\npassword=secret\n", "[camera Door]\nsource=clip.mjpeg\n"
    server = serve_config(login + "[camera Away]\nsource=missing\n" + door, ODD_NAME, clip_file)
    names = "[...document.querySelectorAll('figure a')].map((link) => link.textContent)"

    browser.call("Page.navigate", url=server.url.replace("//", "//me:secret@"))
    wait_until(lambda: browser.evaluate(names) == [ODD_NAME, "Away", "Door"])
    assert browser.sees_frames_in("figure:nth-child(1) canvas")
    assert browser.evaluate("[document.title, document.images.length]") == ["Cameras", 0]
    assert browser.evaluate("document.querySelector('.offline a').textContent") == "Away"

    config.write_text(login + door)
    server.reload()
    wait_until(lambda: browser.evaluate(names) == [ODD_NAME, "Door"])
    assert browser.sees_frames_in("figure:nth-child(2) canvas")

    browser.call("Page.navigate", url=browser.evaluate("document.querySelector('figure a').href"))
    assert browser.sees_frames_in("img")

    browser.call("Page.navigate", url=server.url.replace("127.0.0.1", "foreign.example"))
    wait_until(lambda: "does not name this server" in (browser.evaluate("document.body.textContent") or ""))


def test_the_page_shows_motion(serve_config, browser, tmp_path):
    write_clip(tmp_path / "walk.mjpeg", walk() * 20)
    write_clip(tmp_path / "still.mjpeg", walk()[:1])
    server = serve_config("[defaults]\nmotion=on\n" + groups(Still="still.mjpeg", Walk="walk.mjpeg"))
    browser.call("Page.navigate", url=server.url)
    shown = "[...document.querySelectorAll('mark')].map((mark) => mark.offsetWidth > 0)"
    wait_until(lambda: browser.evaluate(shown) == [False, True])


def test_the_line_of_a_drawn_mask_hides_what_was_drawn_on(serve_config, config, browser, tmp_path):
    write_clip(tmp_path / "white.mjpeg", [to_jpeg(np.full((300, 400, 3), 255, np.uint8))])
    turns = ["0", "90", "180", "270", "mirror", "flip"]
    defaults = "[defaults]\ndenoise=off\nquality=95\ncrop-left=80\ncrop-bottom=40\n"
    cameras = {turn: f"white.mjpeg\nturn={turn}\nmasks=0,0.9,0.1,0.1" for turn in turns}
    server = serve_config(defaults + groups(**cameras), "--size=400")
    browser.call(
        "Emulation.setDeviceMetricsOverride", width=1200, height=900, deviceScaleFactor=1, mobile=False
    )
    browser.call("Browser.grantPermissions", permissions=["clipboardReadWrite"])
    browser.call("Page.navigate", url=server.url)
    for index, turn in enumerate(turns):
        button = f"figure:nth-child({index + 1}) button"
        wait_until(lambda button=button: browser.evaluate(f"!!document.querySelector('{button}:enabled')"))
        browser.click(button)
        wait_until(lambda: browser.evaluate("document.querySelector('dialog').open"))
        browser.drag(browser.point_in("svg", 0.3, 0.2), browser.point_in("svg", 0.005, 0.005))
        for corner in ((0.5, 0.5), (0.9, 0.5), (0.5, 0.9), (0.1, 0.9)):
            browser.click("svg", *corner)
        browser.click("#undo")
        browser.click("#copy")
        line = browser.evaluate("navigator.clipboard.readText()")
        assert line.startswith("masks=0,0.9,0.1,0.1; ") and line.count(";") == 2
        cameras[turn] = f"white.mjpeg\nturn={turn}\n{line}"
        browser.click("form button:last-child")

    config.write_text(defaults + groups(**cameras))
    assert "Reloaded" in server.reload()
    for index, turn in enumerate(turns):
        is_black = server.picture(index)[..., 1] < 128
        down, across = np.indices(is_black.shape) / np.reshape(is_black.shape, (2, 1, 1))
        drawn = ((across < 0.3) & (down < 0.2)) | ((across > 0.5) & (down > 0.5) & (across + down < 1.4))
        assert (is_black != drawn).mean() < 0.015 and is_black[0, 0], turn
