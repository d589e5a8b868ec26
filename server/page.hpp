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
  span { color: #8fd6a0; font-variant-numeric: tabular-nums; }
  .offline span { color: #ffa69e; }
  .offline canvas { opacity: .3; }
</style>
<h1>Cameras</h1>
<main></main>
<template>
  <figure><canvas role="img"></canvas><figcaption><a></a><span></span></figcaption></figure>
</template>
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

  // A browser opens six connections to a host at most, so a stream for each camera would starve the seventh.
  // Single frames are answered at once, and share the connections.
  async function showFrames(figure) {
    const canvas = figure.querySelector("canvas");
    do {
      const { online, fps, path } = figure.camera;
      const pause = sleep(Math.min(1000 / (fps || 5), 1000));
      try {
        if (online && isInView(figure)) {
          const picture = await createImageBitmap(await (await get(`${path}.jpg`)).blob());
          Object.assign(canvas, { width: picture.width, height: picture.height });
          canvas.getContext("bitmaprenderer").transferFromImageBitmap(picture);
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
    figure.querySelector("canvas").ariaLabel = camera.name;
    figure.querySelector("a").href = `${camera.path}.mjpeg`;
    figure.querySelector("a").textContent = camera.name;
    figure.querySelector("span").textContent =
      camera.online ? `${camera.fps.toFixed(1)} fps on ${camera.backend.toUpperCase()}` : camera.problem;
    return figure;
  }

  async function followStatus() {
    let cameras = [];
    while (true) {
      try {
        cameras = await (await get("status.json")).json();
      } catch {
        cameras = cameras.map((camera) => ({ ...camera, online: false, problem: "The server does not answer." }));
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
</html>
)html";

}  // namespace cudaimage::server
