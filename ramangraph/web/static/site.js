// The filter editors, and the part of a page that follows them. The study's text enters the page only as text.

const part = document.querySelector("#part");
const holder = document.querySelector("#choices");
const fields = new Map(holder ? JSON.parse(holder.dataset.choices) : []);
const span = holder && JSON.parse(holder.dataset.span);
const editors = [...document.querySelectorAll(".editor")];

const POINTS = {"band ": "band height", "peak ": "peak present"};
const ORDERED = {">": "over", ">=": "at least", "<": "under", "<=": "at most", "=": "is", "!=": "is not"};
const UNORDERED = {"=": "is", "!=": "is not"};
const NOT_GIVEN = " ";

function element(tag, label, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  if (label) made.setAttribute("aria-label", label);
  made.append(...children);
  return made;
}

const options = (pairs) => pairs.map(([value, text]) => new Option(text, value));

function fieldMenu() {
  const named = (isColumn) => [...fields].filter(([, field]) => field.is_column === isColumn).map(([name]) => [name, name]);
  const groups = {"From the sheet": named(true), "From the spectra": [...named(false), ...(span ? Object.entries(POINTS) : [])]};
  const filled = Object.entries(groups).filter(([, pairs]) => pairs.length);
  return element("select", "Field", {className: "field"}, new Option("Choose…", ""),
    ...filled.map(([label, pairs]) => element("optgroup", "", {label}, ...options(pairs))));
}

function controls(name, shift = "", operator = "", value = "") {
  const isPoint = name in POINTS;
  const field = isPoint ? {ordered: true, hint: name === "peak " ? "share, 0 to 1" : ""} : fields.get(name);
  if (!field) return [];
  const operators = field.ordered || (operator && !(operator in UNORDERED)) ? ORDERED : UNORDERED;
  const test = element("select", "Condition", {className: "operator"}, ...options(Object.entries(operators)));
  if (operator) test.value = operator;
  let answer = element("input", "Value", {className: "value", placeholder: field.hint ?? "", value: operator && !value ? NOT_GIVEN : value});
  if (field.values && operators === UNORDERED) {
    const known = field.values.find((each) => each.toLowerCase() === value.toLowerCase());
    const values = value && !known ? [...field.values, value] : field.values;
    answer = element("select", "Value", {className: "value"},
      ...options([["", "Choose…"], ...values.map((each) => [each, each]), [NOT_GIVEN, "(not given)"]]));
    answer.value = known ?? (operator && !value ? NOT_GIVEN : value);
  }
  const at = {className: "shift", type: "number", step: "any", value: shift, placeholder: "cm⁻¹"};
  return [...(isPoint ? [element("input", "Raman shift", at)] : []), test, answer];
}

function addRow(editor, [name, operator, value] = ["", "", ""]) {
  const point = !fields.has(name) && name.match(/^(band|peak) ?(.+)$/);
  const menu = fieldMenu();
  menu.value = point ? `${point[1]} ` : name;
  const rest = element("span", "", {className: "rest"}, ...controls(menu.value, point ? point[2] : "", operator, value));
  const remove = element("button", "Remove this filter", {type: "button", className: "quiet"}, "×");
  const row = element("div", "", {className: "row"}, menu, rest, remove);
  menu.addEventListener("input", () => rest.replaceChildren(...controls(menu.value)));
  remove.addEventListener("click", () => {
    row.remove();
    editor.querySelector(".add").focus();
    changed();
  });
  editor.querySelector(".rows").append(row);
  return menu;
}

// A row counts once it is complete.
function filtersOf(editor) {
  return [...editor.querySelectorAll(".row")].flatMap((row) => {
    const [name, shift, operator, value] = ["field", "shift", "operator", "value"].map((kind) => row.querySelector(`.${kind}`)?.value);
    return value && shift !== "" ? [[name + (shift ?? ""), operator, value.trim()]] : [];
  });
}

function query() {
  const found = new URLSearchParams();
  for (const editor of editors) {
    for (const filter of filtersOf(editor)) found.append(editor.dataset.parameter, filter.join(" ").trim());
  }
  const band = document.querySelector("#band")?.value;
  if (band) found.set("band", band);
  return found;
}

let plotly;
async function draw(within) {
  const plots = within.querySelectorAll(".plot");
  if (!plots.length) return;
  await (plotly ??= new Promise((onload) => document.head.append(element("script", "", {src: "/static/plotly.js", onload}))));
  const config = {responsive: true, displaylogo: false, showSendToCloud: false, toImageButtonOptions: {format: "svg"}};
  for (const plot of plots) if (plot.isConnected) Plotly.newPlot(plot, {...JSON.parse(plot.dataset.figure), config});
}

let asking, timer, shown;
async function refresh() {
  asking?.abort();
  const {signal} = (asking = new AbortController());
  try {
    const response = await fetch(`${part.dataset.source}?${(shown = String(query()))}`, {signal});
    if (response.status === 401) return location.reload();
    const html = await response.text();
    part.querySelectorAll(".js-plotly-plot").forEach((plot) => Plotly.purge(plot));
    part.innerHTML = html;
    draw(part);
  } catch (error) {
    if (signal.aborted) return;
    part.replaceChildren(element("p", "", {className: "note", role: "alert"}, "The server does not answer. Is it still running?"));
  }
  part.ariaBusy = "false";
  const status = document.querySelector("#status");
  if (status) status.textContent = part.querySelector("[data-status]")?.textContent ?? "";
}

function changed() {
  clearTimeout(timer);
  timer = setTimeout(() => {
    if (String(query()) === shown) return;
    history.replaceState(null, "", `${location.pathname}?${query()}`);
    part.ariaBusy = "true";
    refresh();
  }, 150);
}

for (const editor of editors) {
  for (const filter of JSON.parse(editor.dataset.filters)) addRow(editor, filter);
  editor.addEventListener("input", changed);
  editor.querySelector(".add").addEventListener("click", () => addRow(editor).focus());
  editor.querySelector(".copy")?.addEventListener("click", () => {
    editor.querySelector(".rows").replaceChildren();
    for (const filter of filtersOf(editors[0])) addRow(editor, filter);
    changed();
  });
  editor.querySelector(".saved")?.addEventListener("change", ({target}) => {
    const next = query();
    next.set(editor.dataset.parameter, target.value);
    if (target.value) location.search = next;
  });
}
document.querySelector("#band")?.addEventListener("input", changed);
document.querySelector("#save")?.addEventListener("formdata", ({formData}) => {
  for (const filter of query().getAll("where")) formData.append("where", filter);
});
document.addEventListener("click", async ({target}) => {
  if (!target.matches(".clipboard")) return;
  await navigator.clipboard.writeText(target.previousElementSibling.textContent);
  target.textContent = "Copied";
});
if (part) refresh();
draw(document);
