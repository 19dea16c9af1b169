// What users and the server say reaches the document only as text, never as markup.
const element = (id) => document.getElementById(id);
const form = element("request");
const pause = (milliseconds) => new Promise((done) => setTimeout(done, milliseconds));
let model = null;
let running = null; // the AbortController of the request in progress

async function call(path, options = {}) {
  const key = element("key").value;
  const response = await fetch(path, { ...options, headers: key ? { Authorization: `Bearer ${key}` } : {} });
  if (!response.ok) {
    const { error } = await response.json();
    throw Object.assign(new Error(error.message), { status: response.status });
  }
  return response;
}

function offer(field, isOffered) {
  field.disabled = !isOffered;
  field.closest("label").hidden = !isOffered;
}

async function connect() {
  try {
    [model] = (await (await call("v1/models")).json()).data;
  } catch (error) {
    element("login").hidden = error.status !== 401;
    if (error.status !== 401) {
      setTimeout(connect, 1000);
    } else if (element("key").value) {
      element("error").textContent = "That is not the server's key.";
    }
    return;
  }
  element("model").textContent = model.id;
  element("error").textContent = "";
  for (const field of form.querySelectorAll("[data-optional]")) {
    offer(field, field.name in model.defaults || field.name === "negative_prompt");
    field.placeholder = model.defaults[field.name] ?? "";
  }
  offer(form.elements.num_frames, model.makes === "videos");
  offer(form.elements.lora, model.adapters.length > 0);
  form.elements.lora.append(...model.adapters.map((name) => new Option(name, name)));
  element("login").hidden = true;
  form.hidden = false;
  element("prompt").focus();
}

async function watchHealth() {
  for (;; await pause(2000)) {
    const health = await fetch("health").then((response) => response.json(), () => ({ status: "offline" }));
    element("health").textContent = health.ready ? "ready" : health.status ?? "starting";
    element("health").classList.toggle("ready", Boolean(health.ready));
  }
}

// An empty field leaves the choice to the server.
function fieldsOf(id) {
  const fields = new FormData();
  for (const [name, value] of new FormData(form)) {
    if (value !== "" && value.size !== 0) {
      fields.set(name === "lora" ? "lora[name]" : name, value);
    }
  }
  let other;
  try {
    other = JSON.parse(element("other").value.trim() || "{}");
  } catch (error) {
    throw new Error(`The other keys are not JSON: ${error.message}`);
  }
  for (const [name, value] of Object.entries(other)) {
    fields.set(name, typeof value === "string" ? value : JSON.stringify(value));
  }
  // Guidance by a negative branch needs a negative prompt, even an empty one.
  if (fields.get("true_cfg_scale") > 1 && !fields.has("negative_prompt") && !model.defaults.negative_prompt) {
    fields.set("negative_prompt", "");
  }
  fields.set("request_id", id);
  return fields;
}

async function showProgress(id, signal) {
  const state = await (await call(`v1/requests/${id}`, { signal })).json();
  signal.throwIfAborted();
  element("progress").value = state.progress;
  element("status").textContent =
    state.stage === "denoising" ? `step ${state.step} of ${state.steps}` : state.stage || state.status;
  return state;
}

async function makePictures(id, body, signal) {
  const answer = call("v1/images/generations", { method: "POST", body, signal }).then((each) => each.json());
  while (!(await Promise.race([answer, pause(200)]))) {
    await showProgress(id, signal).catch(() => {}); // it is not there before it is accepted
  }
  const { data, ...facts } = await answer;
  const bytes = (picture) => Uint8Array.from(atob(picture.b64_json), (letter) => letter.charCodeAt(0));
  return [facts, data.map((picture) => new Blob([bytes(picture)], { type: `image/${facts.output_format}` }))];
}

async function makeVideos(id, body, signal) {
  let state = await (await call("v1/videos", { method: "POST", body })).json();
  try {
    while (state.status === "queued" || state.status === "in_progress") {
      await pause(200);
      state = await showProgress(id, signal);
    }
    if (state.error) {
      throw new Error(state.error.message);
    }
    const download = async (_, index) => (await call(`v1/videos/${id}/content?index=${index}`, { signal })).blob();
    return [state, await Promise.all(Array.from({ length: state.n }, download))];
  } finally {
    await call(`v1/videos/${id}`, { method: "DELETE" }).catch(() => {});
  }
}

function cardOf(file, prompt, facts) {
  const card = element("result").content.cloneNode(true).firstElementChild;
  const source = URL.createObjectURL(file);
  const view = file.type === "video/mp4"
    ? Object.assign(document.createElement("video"), { controls: true, loop: true, muted: true, autoplay: true })
    : Object.assign(new Image(), { alt: prompt });
  view.src = source;
  card.prepend(view);
  card.querySelector(".prompt").textContent = prompt;
  card.querySelector(".facts span").textContent = `${facts.size}, seed ${facts.seed}`;
  card.querySelector(".warnings").textContent = facts.warnings.join("\n");
  Object.assign(card.querySelector("a"), { href: source, download: `weft-${facts.seed}.${file.type.split("/")[1]}` });
  return card;
}

function setRunning(controller, status, progress) {
  running = controller;
  element("generate").disabled = Boolean(controller);
  element("cancel").disabled = !controller;
  element("status").textContent = status;
  element("progress").value = progress;
}

async function generate() {
  const id = `page_${crypto.getRandomValues(new Uint32Array(4)).join("")}`;
  const prompt = element("prompt").value;
  const start = performance.now();
  element("error").textContent = "";
  setRunning(new AbortController(), "sending", 0);
  try {
    const make = model.makes === "videos" ? makeVideos : makePictures;
    const [facts, files] = await make(id, fieldsOf(id), running.signal);
    element("results").prepend(...files.map((file) => cardOf(file, prompt, facts)));
    setRunning(null, `done in ${((performance.now() - start) / 1000).toFixed(1)} s`, 100);
  } catch (error) {
    const isCancelled = running.signal.aborted;
    element("error").textContent = isCancelled ? "" : error.message;
    setRunning(null, isCancelled ? "cancelled" : "failed", 0);
  }
}

for (const [id, act] of [["login", connect], ["request", generate]]) {
  element(id).addEventListener("submit", (event) => {
    event.preventDefault();
    if (!running) {
      act();
    }
  });
}
element("cancel").addEventListener("click", () => running?.abort());
element("prompt").addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    form.requestSubmit();
  }
});
connect();
watchHealth();
