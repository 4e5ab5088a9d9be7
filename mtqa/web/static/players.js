// Control the audio players.

import { audioFault, onKey, request } from "./common.js";

const STEP_SECONDS = 5;
const LONG_STEP_SECONDS = 30;
const players = [...document.querySelectorAll(".player")].map(setUp);
let last = players[0];

function clock(seconds) {
  const whole = Math.floor(seconds || 0);
  return `${Math.floor(whole / 60)}:${String(whole % 60).padStart(2, "0")}`;
}

function setUp(element) {
  const [audio, slider] = ["audio", "input"].map((name) => element.querySelector(name));
  const fault = element.querySelector(".fault");
  const hasFailed = () => Boolean(audio.error) || audio.networkState === audio.NETWORK_NO_SOURCE;
  const player = {
    key: element.dataset.side.toLowerCase(),
    audio,
    toggle() {
      last = player;
      if (hasFailed()) reload();
      if (audio.paused) audio.play().catch(() => {}); // a file that cannot be played is reported below
      else audio.pause();
    },
    seek(seconds) {
      last = player;
      if (audio.duration) audio.currentTime = Math.min(Math.max(seconds, 0), audio.duration);
      show();
    },
  };

  function show() {
    const share = audio.currentTime / audio.duration || 0;
    slider.value = share;
    slider.ariaValueText = clock(audio.currentTime);
    element.querySelector(".heard").style.clipPath = `inset(0 ${100 - 100 * share}% 0 0)`;
    element.querySelector(".clock").textContent = `${clock(audio.currentTime)} / ${clock(audio.duration)}`;
    element.classList.toggle("playing", !audio.paused);
  }

  // The server or the file may be back since the player failed.
  function reload() {
    const seconds = audio.currentTime;
    audio.load();
    audio.currentTime = seconds;
    draw(element);
  }

  async function report() {
    audio.pause();
    const text = await audioFault(`/audio/${element.dataset.track}`);
    fault.firstElementChild.textContent = text || "The track stopped loading. Press play to try again.";
    fault.hidden = false;
  }

  for (const source of [audio, audio.lastElementChild]) source.addEventListener("error", report);
  if (hasFailed()) report(); // it failed before this script ran
  audio.addEventListener("loadedmetadata", () => (fault.hidden = true));
  for (const name of ["loadedmetadata", "timeupdate", "play", "pause"]) audio.addEventListener(name, show);
  element.querySelector(".play").addEventListener("click", (event) => {
    player.toggle();
    if (event.detail) event.currentTarget.blur(); // so that Enter does not press this button after a mouse click
  });
  slider.addEventListener("input", () => player.seek(slider.value * audio.duration));
  slider.addEventListener("focus", () => (last = player));
  show();
  draw(element);
  return player;
}

async function draw(element) {
  const levels = await request(`/audio/${element.dataset.track}/outline`).catch(() => []);
  const bars = levels.map((level) => Math.max(level, 0.04));
  const shape = bars.map((level, place) => `M${place} ${-level}h.68v${2 * level}h-.68z`).join("");
  for (const path of shape ? element.querySelectorAll(".outline path") : []) path.setAttribute("d", shape);
}

onKey((key, event) => {
  const named = players.find((player) => player.key === key);
  const direction = { arrowleft: -1, arrowright: 1 }[key];
  if (named) named.toggle();
  else if (event.target.matches(".mend input")) return false; // Space and the arrows choose an option there
  else if (key === " " && !event.target.matches("button, summary, [type=checkbox]")) last.toggle();
  else if (direction) last.seek(last.audio.currentTime + direction * (event.shiftKey ? LONG_STEP_SECONDS : STEP_SECONDS));
  else return false;
  return true;
});
