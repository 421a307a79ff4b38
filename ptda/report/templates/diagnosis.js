// The page's behaviour: the list of recordings, the one whose evidence is open, and printing.
const {rows: ROWS, sensors: SENSORS, views: VIEWS} = JSON.parse(document.getElementById("values").textContent);
const SENSOR_OF = new Map(SENSORS.flatMap((sensor, number) => sensor.places.map(place => [place, number])));
const LISTED = [...document.querySelectorAll("#summary tbody tr")];
const PAPER_WIDTH = 690;  // Pixels between the margins of A4 and of Letter.
const byId = id => document.getElementById(id);

function add(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

function empty(holder) {
  holder.querySelectorAll(".plot").forEach(plot => Plotly.purge(plot));
  holder.replaceChildren();
}

const baselinesOf = number => SENSORS[number].baselines.map((_, count) => VIEWS[`baseline-${number + 1}-${count + 1}`]);
const timeText = time => String(time).replace(" 00:00:00", "");

function facts(place) {
  const cell = name => ROWS[name][place], given = (name, text) => cell(name) !== null && cell(name) !== "" && text(cell(name));
  const chances = ["inner", "outer", "ball", "cage"].map(name => given(`p_${name}`, chance => `${name} ${chance.toFixed(2)}`)).filter(Boolean);
  return [
    cell("path"), given("channel", name => `channel ${name}`), given("rpm", rpm => `${rpm.toFixed(0)} rpm`),
    given("level_db", level => `${level.toFixed(0)} dB over the baseline`),
    given("velocity_mm_s", speed => `${speed.toFixed(2)} mm/s${cell("zone") && ` (zone ${cell("zone")})`}`),
    given("crest_factor", crest => `crest factor ${crest}`), given("kurtosis", kurtosis => `kurtosis ${kurtosis}`),
  ].filter(Boolean).join(", ") + (chances.length ? `. Probability: ${chances.join(", ")}.` : ".");
}

function showRecording(holder, place, width) {
  const number = SENSOR_OF.get(place), sensor = SENSORS[number], verdict = ROWS.verdict[place], article = add(holder, "article");
  const heading = add(article, "h3", {textContent: [sensor.title, timeText(ROWS.time[place])].filter(Boolean).join(", ") + " "});
  add(heading, "span", {className: `verdict ${Object.hasOwn(VERDICT_COLOURS, verdict) ? verdict : "fault"}`, textContent: verdict});
  if (!width) {
    const links = add(article, "nav"), at = sensor.places.indexOf(place);
    for (const [textContent, other] of [["← Previous", sensor.places[at - 1]], ["Next →", sensor.places[at + 1]]])
      if (other !== undefined) add(links, "a", {textContent, href: `#recording-${other + 1}`});
    if (sensor.baselines.length) add(links, "a", {textContent: "Baseline", href: `#baseline-${number + 1}-1`});
    add(links, "a", {textContent: "Sensor", href: `#sensor-${number + 1}`});
  }
  add(article, "p", {textContent: ROWS.reason[place]});
  add(article, "p", {className: "quiet", textContent: facts(place)});
  if (ROWS.notes[place]) add(article, "p", {className: "notice", textContent: ROWS.notes[place]});
  const views = VIEWS[`recording-${place + 1}`];
  if (views) for (const figure of recordingFigures(views, sensor.orders, baselinesOf(number))) draw(article, figure, width);
  else add(article, "p", {textContent: "This page has plots of only some recordings. Diagnose this one alone to see its own."});
}

function showBaseline(holder, number, count) {
  const sensor = SENSORS[number], article = add(holder, "article"), views = baselinesOf(number)[count];
  add(add(article, "h3", {textContent: `${sensor.title} `}), "span", {className: "verdict", textContent: "baseline"});
  const links = add(article, "nav");
  if (count + 1 < sensor.baselines.length) add(links, "a", {textContent: "Next →", href: `#baseline-${number + 1}-${count + 2}`});
  add(links, "a", {textContent: "Sensor", href: `#sensor-${number + 1}`});
  add(article, "p", {className: "quiet", textContent: `${sensor.baselines[count]}, ${(60 * views.shaft_hz).toFixed(0)} rpm. It was given as healthy.`});
  for (const figure of recordingFigures(views, sensor.orders, [])) draw(article, figure);
}

// Gives whether the anchor is of a recording or a baseline.
function openEvidence(anchor) {
  const [kind, first, second] = anchor.slice(1).split("-"), holder = byId("evidence");
  const isRecording = kind === "recording" && SENSOR_OF.has(first - 1), isBaseline = kind === "baseline" && anchor.slice(1) in VIEWS;
  if (isRecording || isBaseline) empty(holder);
  if (isRecording) showRecording(holder, first - 1);
  if (isBaseline) showBaseline(holder, first - 1, second - 1);
  return isRecording || isBaseline;
}

function follow(anchor) {
  if (location.hash !== anchor) location.hash = anchor;
  else if (openEvidence(anchor)) byId("evidence").scrollIntoView();
}

function showTrend(holder, width) {
  const sensor = SENSORS[holder.dataset.sensor];
  empty(holder);
  const figures = trendFigures(sensor, name => sensor.places.map(place => ROWS[name][place]));
  for (const figure of figures) draw(holder, figure, width).on("plotly_click", ({points}) => follow(`#recording-${points[0].customdata + 1}`));
}

function filter() {
  const words = byId("search").value.toLowerCase().split(/\s+/), sensor = byId("by-sensor").value, verdict = byId("by-verdict").value;
  for (const row of LISTED) {
    const place = +row.dataset.place;
    row.searched ??= [...row.cells].map(cell => cell.textContent).concat(ROWS.time[place], SENSORS[SENSOR_OF.get(place)].title).join(" ").toLowerCase();
    row.hidden = !(words.every(word => row.searched.includes(word)) && (!sensor || SENSOR_OF.get(place) === +sensor) && (!verdict || ROWS.verdict[place] === verdict));
  }
  byId("matches").value = `${LISTED.filter(row => !row.hidden).length} of ${LISTED.length}`;
}

function sortBy(header) {
  const sign = header.ariaSort === "ascending" ? -1 : 1, names = new Intl.Collator(undefined, {numeric: true});
  const text = row => row.cells[header.cellIndex].textContent.trim(), number = row => Number(text(row).replace(" dB", ""));
  const compare = (a, b) => !text(a) - !text(b) || sign * (number(a) - number(b) || names.compare(text(a), text(b)));
  for (const other of header.parentNode.cells) other.ariaSort = null;
  header.ariaSort = sign > 0 ? "ascending" : "descending";
  const body = document.querySelector("#summary tbody");
  for (const row of [...LISTED].sort(compare)) body.append(row);
}

// A trend is drawn when it comes near the screen, since a plant may have hundreds.
const TRENDS = [...document.querySelectorAll(".panels")];
const nearing = new IntersectionObserver(entries => {
  for (const {target, isIntersecting} of entries) if (isIntersecting && !target.firstChild) showTrend(target);
}, {rootMargin: "400px"});
TRENDS.forEach(holder => nearing.observe(holder));

addEventListener("beforeprint", () => {
  for (const holder of TRENDS) showTrend(holder, PAPER_WIDTH / 2 - 8);
  empty(byId("printed"));
  const open = location.hash.startsWith("#recording-") ? [location.hash.split("-")[1] - 1] : [];
  const places = new Set([...SENSORS.flatMap(sensor => sensor.printed), ...open]);
  for (const place of places.size ? places : LISTED.slice(0, 1).map(row => +row.dataset.place)) showRecording(byId("printed"), place, PAPER_WIDTH);
});
addEventListener("afterprint", () => {
  empty(byId("printed"));
  for (const holder of TRENDS) {
    empty(holder);
    nearing.unobserve(holder);
    nearing.observe(holder);
  }
});
addEventListener("hashchange", () => follow(location.hash));
document.addEventListener("click", ({target}) => {
  if (target.closest("a")?.hash === location.hash && location.hash) follow(location.hash);
  if (target.matches("#summary th button")) sortBy(target.parentNode);
});
byId("filters").addEventListener("input", filter);
if (openEvidence(location.hash)) byId("evidence").scrollIntoView();
else if (LISTED.length) openEvidence(`#recording-${+LISTED[0].dataset.place + 1}`);
