#pragma once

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
  const get = (path) => fetch(path, { signal: AbortSignal.timeout(5000) });
  const figures = [];
  let cameras = [];

  // A browser opens six connections to a host at most, so a stream for each camera would starve the seventh.
  // Single frames are answered at once, and share the connections.
  async function showFrames(index, canvas) {
    while (true) {
      const camera = cameras[index];
      const pause = sleep(1000 / (camera?.fps || 5));
      try {
        if (camera?.online && !document.hidden) {
          const picture = await createImageBitmap(await (await get(`cameras/${index}.jpg`)).blob());
          Object.assign(canvas, { width: picture.width, height: picture.height });
          canvas.getContext("bitmaprenderer").transferFromImageBitmap(picture);
        }
      } catch {
        // The next status says why.
      }
      await pause;
    }
  }

  function addFigure(index) {
    const figure = document.querySelector("template").content.firstElementChild.cloneNode(true);
    figure.querySelector("a").href = `cameras/${index}.mjpeg`;
    document.querySelector("main").append(figure);
    showFrames(index, figure.querySelector("canvas"));
    return figure;
  }

  // Names and problems come from outside, so they are only ever set as text.
  function describe(figure, camera) {
    figure.classList.toggle("offline", !camera.online);
    figure.querySelector("canvas").ariaLabel = camera.name;
    figure.querySelector("a").textContent = camera.name;
    figure.querySelector("span").textContent =
      camera.online ? `${camera.fps.toFixed(1)} fps on ${camera.backend.toUpperCase()}` : camera.problem;
  }

  async function followStatus() {
    while (true) {
      try {
        cameras = await (await get("status.json")).json();
      } catch {
        cameras = cameras.map(({ name }) => ({ name, online: false, problem: "The server does not answer." }));
      }
      cameras.forEach((camera, index) => describe(figures[index] ??= addFigure(index), camera));
      figures.forEach((figure, index) => figure.hidden = index >= cameras.length);
      await sleep(1000);
    }
  }

  followStatus();
</script>
</html>
)html";
