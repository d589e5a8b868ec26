#pragma once

namespace cudaimage::server {

inline constexpr const char* kPagePolicy =
    "default-src 'none'; connect-src 'self'; img-src data:; script-src 'unsafe-inline'; style-src "
    "'unsafe-inline'";

inline constexpr const char* kPage = R"html(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Cameras</title>
<link rel="icon" href="data:,">
<style>
  body { margin: 1rem; background: #16181d; color: #e8eaed; font: 15px system-ui, sans-serif; }
  h1 { margin: 0 0 1rem; font-size: 1.2rem; }
  main { display: grid; gap: 1rem; grid-template-columns: repeat(auto-fit, minmax(min(280px, 100%), 1fr)); }
  figure { margin: 0; max-width: 960px; overflow: hidden; border-radius: 6px; background: #23262d; }
  canvas { display: block; width: 100%; aspect-ratio: 16 / 9; object-fit: contain; background: #000; }
  figcaption { display: flex; flex-wrap: wrap; justify-content: space-between; gap: 0 1rem; padding: .5rem .75rem; }
  a { color: inherit; overflow-wrap: anywhere; }
  span { flex-basis: 100%; color: #8fd6a0; font-variant-numeric: tabular-nums; }
  button { padding: .1rem .6rem; border: 1px solid #5f6368; border-radius: 4px; background: none; color: inherit; font: inherit; cursor: pointer; }
  button:disabled { opacity: .4; cursor: default; }
  mark { position: absolute; margin: .5rem; padding: .1rem .6rem; border-radius: 4px; background: #ffb74d; font-weight: 600; }
  .moving { outline: 3px solid #ffb74d; }
  dialog { max-width: 90vw; border: 0; border-radius: 6px; background: #23262d; color: inherit; }
  dialog::backdrop { background: #000c; }
  h2 { margin: 0; font-size: 1.1rem; }
  #sheet { position: relative; width: fit-content; margin: auto; cursor: crosshair; touch-action: none; user-select: none; }
  #sheet canvas { width: min(85vw, 65vh * var(--shape)); aspect-ratio: var(--shape); object-fit: fill; }
  svg { position: absolute; inset: 0; width: 100%; height: 100%; }
  polygon { fill: #000b; stroke: #ffb74d; stroke-width: 2; stroke-linejoin: round; stroke-linecap: round; vector-effect: non-scaling-stroke; }
  form { display: flex; flex-wrap: wrap; gap: .5rem; margin-top: .75rem; }
  input { flex: 1 1 20rem; font: 14px monospace; }
  .offline span { color: #ffa69e; }
  .offline canvas { opacity: .3; }
</style>
<h1>Cameras</h1>
<main></main>
<template>
  <figure>
    <mark>Motion</mark><canvas role="img"></canvas>
    <figcaption><a></a><button>Mask</button><span></span></figcaption>
  </figure>
</template>
<dialog>
  <h2></h2>
  <p>Drag a rectangle, or click the corners of a polygon. Then put the line into the camera's group, and reload the server.</p>
  <div id="sheet"><canvas></canvas><svg viewBox="0 0 1 1" preserveAspectRatio="none"></svg></div>
  <form method="dialog">
    <input id="line" readonly aria-label="The line for the configuration file">
    <button type="button" id="copy">Copy</button>
    <button type="button" id="next">Next polygon</button>
    <button type="button" id="undo">Undo</button>
    <button>Close</button>
  </form>
</dialog>
<script>
  const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
  // fetch refuses an address that has a login in it, as the page's own may.
  const base = location.origin + location.pathname;
  const get = (path) => fetch(new URL(path, base), { signal: AbortSignal.timeout(5000) });
  const main = document.querySelector("main");
  let figures = new Map();  // by path, since a reload may shift the cameras' numbers

  function isInView(element) {
    const { top, bottom } = element.getBoundingClientRect();
    return !document.hidden && bottom > 0 && top < innerHeight;
  }

  async function show(canvas, path) {
    const picture = await createImageBitmap(await (await get(path)).blob());
    Object.assign(canvas, { width: picture.width, height: picture.height });
    canvas.getContext("bitmaprenderer").transferFromImageBitmap(picture);
  }

  // A browser opens six connections to a host at most, so a stream for each camera would starve the seventh.
  // Single frames are answered at once, and share the connections.
  async function showFrames(figure) {
    const canvas = figure.querySelector("canvas");
    do {
      const { online, fps, path } = figure.camera;
      const pause = sleep(Math.min(1000 / (fps || 5), 1000));
      try {
        if (online && isInView(figure)) {
          await show(canvas, `${path}.jpg`);
        }
      } catch {
        // The next status says why.
      }
      await pause;
    } while (figure.isConnected);
  }

  // Names and problems come from outside, so they are only ever set as text.
  function describe(camera) {
    const figure =
      figures.get(camera.path) ?? document.querySelector("template").content.firstElementChild.cloneNode(true);
    figure.camera = camera;
    figure.classList.toggle("offline", !camera.online);
    figure.classList.toggle("moving", camera.motion);
    figure.querySelector("mark").hidden = !camera.motion;
    figure.querySelector("button").disabled = !camera.online;
    figure.querySelector("button").onclick = () => drawMasks(camera);
    figure.querySelector("canvas").ariaLabel = camera.name;
    figure.querySelector("a").href = `${camera.path}.mjpeg`;
    figure.querySelector("a").textContent = camera.name;
    figure.querySelector("span").textContent =
      camera.online ? `${camera.codec}, ${camera.fps.toFixed(1)} fps on ${camera.backend.toUpperCase()}` : camera.problem;
    return figure;
  }

  async function followStatus() {
    let cameras = [];
    while (true) {
      try {
        cameras = await (await get("status.json")).json();
      } catch {
        cameras = cameras.map((camera) => ({ ...camera, online: false, motion: false, problem: "The server does not answer." }));
      }
      const shown = cameras.map(describe);
      const added = shown.filter((figure) => !figure.isConnected);
      if (shown.length != figures.size || shown.some((figure, index) => figure != main.children[index])) {
        main.replaceChildren(...shown);
      }
      figures = new Map(shown.map((figure) => [figure.camera.path, figure]));
      added.forEach(showFrames);
      await sleep(1000);
    }
  }

  followStatus();
</script>
<script>
  // A shape's points are fractions of the picture that is shown. A rectangle has two, which are opposite corners.
  const byId = (id) => document.getElementById(id);
  const [dialog, sheet, overlay] = ["dialog", "#sheet", "svg"].map((name) => document.querySelector(name));
  let drawnOn, shapes, pressedAt;

  async function drawMasks(camera) {
    const canvas = sheet.querySelector("canvas");
    await show(canvas, `${camera.path}.jpg?size=1920`);
    sheet.style.setProperty("--shape", canvas.width / canvas.height);
    dialog.querySelector("h2").textContent = `Masks for ${camera.name}`;
    [drawnOn, shapes, pressedAt] = [camera, [], null];
    redraw();
    dialog.showModal();
  }

  // Masks count in the camera's whole picture, before its crop and its turn. The numbers are ten-thousandths.
  function inCamera([across, down]) {
    const [x, y, rightX, rightY, bottomX, bottomY] = drawnOn.corners;
    return [x + across * (rightX - x) + down * (bottomX - x), y + across * (rightY - y) + down * (bottomY - y)]
      .map((share) => Math.round(share * 1e4));
  }

  // None for a shape without an area.
  function numbersOf({ points, isRectangle }) {
    const corners = points.map(inCamera);
    const [[x, y], [otherX, otherY] = [x, y]] = corners;
    const [width, height] = [Math.abs(otherX - x), Math.abs(otherY - y)];
    if (isRectangle) return width && height ? [Math.min(x, otherX), Math.min(y, otherY), width, height] : [];
    const turns = ([oneX, oneY]) => corners.some(([toX, toY]) => (oneX - x) * (toY - y) != (oneY - y) * (toX - x));
    return corners.some(turns) ? corners.flat() : [];
  }

  function outlineOf({ points, isRectangle }) {
    const [[x, y], [otherX, otherY]] = [points[0], points.at(-1)];
    const outline = document.createElementNS(overlay.namespaceURI, "polygon");
    const corners = isRectangle ? [[x, y], [otherX, y], [otherX, otherY], [x, otherY]] : [points[0], ...points];
    outline.setAttribute("points", corners.join(" "));
    return outline;
  }

  function redraw() {
    overlay.replaceChildren(...shapes.map(outlineOf));
    const drawn = shapes.map((shape) => numbersOf(shape).map((number) => number / 1e4).join(","));
    const masks = [...drawnOn.masks.split(";"), ...drawn].filter(Boolean);
    byId("line").value = masks.length ? `masks=${masks.join("; ")}` : "";
    byId("copy").disabled = !masks.length;
    byId("next").disabled = !shapes.at(-1)?.isOpen;
    byId("undo").disabled = !shapes.length;
  }

  // A point near an edge goes onto it, so that no strip is left beside the mask.
  function placeOf({ clientX, clientY }) {
    const { left, top, width, height } = sheet.getBoundingClientRect();
    const share = (pixels, whole) => (pixels < 8 ? 0 : pixels > whole - 8 ? 1 : pixels / whole);
    return [share(clientX - left, width), share(clientY - top, height)];
  }

  sheet.onpointerdown = (event) => {
    sheet.setPointerCapture(event.pointerId);
    pressedAt = { event, rectangle: null };
  };
  sheet.onpointermove = (event) => {
    if (!pressedAt) return;
    const distance = Math.hypot(event.clientX - pressedAt.event.clientX, event.clientY - pressedAt.event.clientY);
    if (!pressedAt.rectangle && distance < 6) return;
    if (!pressedAt.rectangle) shapes.push((pressedAt.rectangle = { isRectangle: true }));
    pressedAt.rectangle.points = [placeOf(pressedAt.event), placeOf(event)];
    redraw();
  };
  sheet.onpointerup = (event) => {
    if (pressedAt && !pressedAt.rectangle) {
      if (!shapes.at(-1)?.isOpen) shapes.push({ points: [], isOpen: true });
      shapes.at(-1).points.push(placeOf(event));
    }
    pressedAt = null;
    redraw();
  };
  sheet.onpointercancel = () => (pressedAt = null);
  byId("next").onclick = () => {
    shapes.at(-1).isOpen = false;
    redraw();
  };
  byId("undo").onclick = () => {
    const last = shapes.at(-1);
    last.isRectangle || last.points.length == 1 ? shapes.pop() : last.points.pop();
    redraw();
  };
  // navigator.clipboard is missing on a page that comes over plain HTTP from another machine.
  byId("copy").onclick = () => {
    byId("line").select();
    document.execCommand("copy");
  };
</script>
</html>
)html";

}  // namespace cudaimage::server
